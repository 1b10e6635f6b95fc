"""The tables that the area `timing` publishes."""

from learnloop.steps import Table

P_RETURN = "The probability of activity within `timing.return_days`."

HAWKES_FITS = Table(
    "hawkes_fits",
    "Each active learner's Hawkes process.",
    ["learner_id"],
    ["p_return"],
    columns={
        "visits": "The learner's visits so far.",
        "is_own_fit": "Whether the process is the learner's own, and not the pooled one.",
        "p_return": f"{P_RETURN} It is that of `reengagement`, or the process's own where that has none.",
        "gain_over_poisson": "The log likelihood gained over a constant rate.",
        "base_rate": "The visits a day that no earlier visit sets off.",
        "branching": "How many further visits one visit sets off.",
        "branching_1": "The fastest kernel's part of that. Further kernels have `branching_2` and so on.",
        "decay_1": "The rate, a day, at which that kernel's excitation fades.",
    },
)
REENGAGEMENT = Table(
    "reengagement",
    "Each active learner's probability of coming back, and engagement level.",
    ["learner_id"],
    ["p_active_7d", "p_active_7d_before", "p_return"],
    columns={
        "p_active_7d": "The probability of activity in the 7 days from the as-of day.",
        "p_active_7d_before": "The same, from what was known 14 days earlier. Empty without activity by then.",
        "engagement_level": "`dormant`, `low`, `medium` or `high`, by `p_active_7d`.",
        "p_return": f"{P_RETURN} Empty while the log is shorter.",
    },
)
SEND_TIMES = Table(
    "send_times",
    "Each learner's likeliest slot of the week, in their own zone.",
    ["learner_id"],
    columns={
        "weekday": "The likeliest slot's weekday, 1 being Monday.",
        "start_hour": "The hour at which that slot starts.",
        "probabilities": "Each slot's probability, from Monday 00:00.",
        "visits": "The learner's visits with a clock time. With none, the times are the population's.",
    },
)
