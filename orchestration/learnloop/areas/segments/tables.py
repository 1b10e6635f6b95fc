"""The tables that the area `segments` publishes."""

from learnloop.steps import Table

TYPE = "The type's name. `No-shows` had no activity in their first 14 days."
FORTNIGHT = "The fortnight from sign-up, the first being 1."

TABLES = [
    Table(
        "learner_types",
        "The type of each learner whose first 14 days are over.",
        ["learner_id"],
        columns={
            "learner_type": TYPE,
            "active_days": "The days with activity among the first 14.",
            "memberships": "A share per type, which is larger the nearer the learner is to it.",
            "has_churned": "Whether there was no activity on days 8 to 14.",
        },
    ),
    Table(
        "learner_type_history",
        "Each learner's type by fortnight from sign-up.",
        ["learner_id", "fortnight"],
        columns={
            "fortnight": FORTNIGHT,
            "learner_type": "The type that the fortnight resembles, or `Inactive` for a later one without activity.",
            "active_days": "The days with activity in the fortnight.",
        },
    ),
    Table(
        "type_summary",
        "Each type's size, and what it went on to do.",
        ["learner_type"],
        ["share", "churn_rate", "stayed_rate", "bought_rate", "renewed_rate"],
        columns={
            "learner_type": TYPE,
            "learners": "How many learners have the type.",
            "share": "Their share of all who have a type.",
            "active_days": "Their mean number of active days among the first 14.",
            "churn_rate": "The share with no activity on days 8 to 14. Those days help to define the type.",
            "stayed_rate": "The share who were active on any of days 15 to 42.",
            "stayed_of": "The learners whose day 42 is over.",
            "bought_rate": "The share who first paid on one of days 15 to 60.",
            "bought_of": "The learners whose day 60 is over, and who had not paid by day 14.",
            "renewed_rate": "The share who renewed the first term that fell due after day 14.",
            "renewed_of": "The learners for whom that is decided.",
        },
    ),
    Table(
        "type_moves",
        "Moves between types.",
        ["fortnight", "from_type", "to_type"],
        ["share"],
        columns={
            "fortnight": FORTNIGHT,
            "from_type": "The type in the fortnight before.",
            "to_type": "The type in this fortnight.",
            "learners": "How many learners made the move.",
            "share": "Their share of `from_type`.",
        },
    ),
]
