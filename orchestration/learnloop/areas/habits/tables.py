"""The tables that the area `habits` publishes."""

from learnloop.steps import Table

EQUATION = "`session`, `game` or `contract`."
BAND = {"lower": "The lower bound of the 90% band.", "upper": "The upper bound of the 90% band."}
HABIT_STATE = {
    "habit_strength": "The log-odds of coming that recent use adds for this learner.",
    "habit_multiplier": "How strongly habit acts on the learner, 1 being usual.",
    "learner_effect": "The log-odds of coming that the learner's own keenness adds.",
    "learner_effect_sd": "The uncertainty of that.",
    "p_session_tomorrow": "The probability of a completed session on the as-of day. Empty without access.",
    "p_game_given_session": "The probability of a game in such a session.",
}

OUTPUTS = [
    Table(
        "habit_curves",
        "Each equation's curves, with 90% bands.",
        ["equation", "term", "x"],
        columns={
            "equation": EQUATION,
            "term": "The input, such as `usage_stock`.",
            "x": "The input's value, or the number of its level.",
            "effect": "The log-odds that it adds, against the term's first point.",
            **BAND,
            "label": "The date or the level that `x` stands for.",
            "is_clear": "Whether the term departs from zero somewhere, at about 99.9%.",
        },
    ),
    Table(
        "habit_parameters",
        "The estimates that are no curves, with 90% bands.",
        ["equation", "parameter"],
        columns={"equation": EQUATION, "parameter": "What is estimated.", "estimate": "Its likeliest value.", **BAND},
    ),
    Table(
        "learner_habits",
        "Each learner's habit strength, chance of a session, and chance of each plan.",
        ["learner_id"],
        ["p_session_tomorrow", "p_game_given_session", "p_any_plan"],
        columns={
            **HABIT_STATE,
            "next_choice": "The occasion that the learner faces, such as `trial_end` or `renewal`.",
            "p_any_plan": "The probability of taking a plan then. It is the risk models' where they have one.",
            "plan_probabilities": "That probability shared among the plans, as a list of `plan` and `probability`.",
        },
    ),
    Table(
        "habit_what_ifs",
        "What other prices and longer trials would bring, where they have varied.",
        ["scenario", "plan", "change", "measure"],
        columns={
            "scenario": "`price` or `longer_trial`.",
            "plan": "The plan whose price changes. Empty for all plans.",
            "change": "The share by which prices change, or the days added to the trial.",
            "measure": "`purchases`, or the `revenue` of their first payments.",
            "relative_change": "The share by which the measure would change.",
            **BAND,
            "basis": "What the figure rests on.",
        },
    ),
]
STUDY = Table(
    "habit_study",
    "The headline figures of the descriptive study.",
    ["measure"],
    columns={"measure": "What is counted or averaged.", "value": "Its value."},
)
