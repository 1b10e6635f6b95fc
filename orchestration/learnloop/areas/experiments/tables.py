"""The tables of the area `experiments`."""

from learnloop.steps import Table

KEYS = {
    "experiment": "The experiment's name.",
    "variant": "The variant, which is compared with `control`.",
    "metric": "`active`, `active_days`, `converted`, `renewed` or `revenue`.",
}

EXPERIMENT_LEARNERS = Table(
    "experiment_learners",
    "One row per experiment and learner. Columns named `before_*` and `profile_*` hold what was known at assignment, "
    "and each metric is empty until its `*_known_on`.",
    ["experiment", "learner_id"],
    is_output=False,
    columns={
        "experiment": KEYS["experiment"],
        "variant": "The learner's first variant.",
        "assigned_on": "The day of assignment, or on which the learner first qualified for a message.",
        "household": "The sampled unit.",
        "draw": "In outreach's own experiments, the setting `outreach.experiment` that drew the arms.",
        "test": "In those, what the experiment's name adds to the draw's.",
        "weight": "How many learners the row stands for, where outreach follows uplift.",
        "was_messaged": "Whether a message about the learner went out within the window of `active`.",
    },
)

EXPERIMENT_RESULTS = Table(
    "experiment_results",
    "One row per experiment, variant and metric that is known, with the effect and what it means.",
    list(KEYS),
    columns={
        **KEYS,
        "learners": "The variant's learners whose outcome is known.",
        "control_learners": "The same for the control.",
        "households": "The households of the variant's learners.",
        "control_households": "The same for the control.",
        "control_mean": "The metric per learner in the control.",
        "effect": "What the variant adds per learner, adjusted for what was known before assignment.",
        "lower": "The lower end of an interval that stays valid under daily looks. Empty while nothing varies.",
        "upper": "Its upper end.",
        "standard_error": "The effect's standard error.",
        "verdict": "`helps`, `harms`, `no_large_effect`, `needs_more_time`, `cannot_tell` or `unreliable`.",
        "weeks_needed": "With `needs_more_time`, about how many weeks.",
        "sentence": "The result in words.",
        "warning": "What to check before acting on it, if anything.",
        "window_days": "The days from assignment that the metric covers. Empty for `renewed`.",
        "started_on": "The day of the experiment's first assignment.",
        "effect_per_messaged": "For outreach, the effect per learner who got a message.",
        "variance_removed": "The share of the effect's variance that the adjustment took out.",
        "unadjusted_effect": "The plain difference in means.",
        "unadjusted_lower": "The lower end of its 95% interval, which holds for one look at one metric.",
        "unadjusted_upper": "Its upper end.",
        "sample_ratio_p": "The p-value of the arms' sizes under the planned split. Under 0.001 is a fault.",
        "learners_in_two_arms": "The experiment's learners who were given more than one variant.",
    },
)

UPLIFT = Table(
    "uplift",
    "One row per experiment, variant, metric and known learner, where each arm has 100 households.",
    [*KEYS, "learner_id"],
    columns={**KEYS, "effect": "The effect to expect if the learner got the variant today."},
)

UNLIKELY_TO_HELP = Table(
    "unlikely_to_help",
    "The learners whom a message is unlikely to help, where uplift has clearly shown that it can tell.",
    ["learner_id", "metric"],
    is_output=False,
    columns={"metric": "The metric that a message is unlikely to raise."},
)
