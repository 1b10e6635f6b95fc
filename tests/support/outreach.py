"""The tables of a contact plan, from a few words about each learner."""

from datetime import date

import polars as pl

from learnloop_ml.outreach.offers import GROUPS

FADING = {
    "household_id": (None, pl.String),
    "contact_email": ("parent@example.com", pl.String),
    "contact_allowed": (True, pl.Boolean),
    "display_name": (None, pl.String),
    "age": (None, pl.Int32),
    "program": (None, pl.String),
    "country": (None, pl.String),
    "timezone": ("UTC", pl.String),
    "signed_up_on": (date(2025, 1, 1), pl.Date),
    "trial_ends_on": (date(2025, 1, 16), pl.Date),
    "contract_state": ("paid", pl.String),
    "paid_until": (date(2025, 12, 1), pl.Date),
    "trial_until": (None, pl.Date),
    "is_paused": (None, pl.Boolean),
    "price": (10.0, pl.Float64),
    "auto_renew": (None, pl.Boolean),
    "cancel_requested_on": (None, pl.Date),
    "p_convert": (None, pl.Float64),
    "p_not_renew": (0.1, pl.Float64),
    "p_churn": (None, pl.Float64),
    "p_active_7d": (0.2, pl.Float64),
    "p_active_7d_before": (0.9, pl.Float64),
    "probabilities": (None, pl.List(pl.Float64)),
}
CONTRACTS = pl.Schema(
    {"learner_id": pl.String(), "price": pl.Float64(), "billing_months": pl.Int32(), "billing_days": pl.Int32()}
    | dict.fromkeys(["starts_at", "ends_at", "ended_at", "cancel_requested_at"], pl.Datetime("us"))
)
TABLES = ["learners", "learner_snapshots", "trial_conversion", "subscriber_risk", "new_learner_risk", "reengagement"]


def learner_tables(learners, as_of):
    """Learners are numbered from 0 unless they have an id. `items` gives one its recommendations, best first."""
    defaults = {name: value for name, (value, _) in FADING.items()}
    rows = [defaults | {"learner_id": str(number), "day": as_of} | learner for number, learner in enumerate(learners)]
    schema = {"learner_id": pl.String, "day": pl.Date} | {name: kind for name, (_, kind) in FADING.items()}
    frame = pl.LazyFrame([[row[name] for name in schema] for row in rows], schema, orient="row")
    tables = dict.fromkeys(TABLES, frame) | {"send_times": frame.drop_nulls("probabilities")}
    items = [
        {"learner_id": row["learner_id"], "rank": rank, "content_id": f"{row['learner_id']}-{rank}", "url": None}
        | {"reason": "Popular with other learners", **dict(zip(GROUPS, (0.9, 0.4, 0.6), strict=True)), **item}
        for row in rows
        for rank, item in enumerate(row.get("items", ()), 1)
    ]
    if items:
        listed = pl.LazyFrame(items, schema_overrides={"url": pl.String})
        tables |= {
            "recommendations": listed.drop("title", "url"),
            "content": listed.select("content_id", "title", "url"),
        }
    return tables
