"""Gathers each learner's answers from the other areas. It works nothing out itself."""

from typing import NamedTuple

import polars as pl

from learnloop.steps import Fit, Inputs, Result, Step, Table


class Field(NamedTuple):
    table: str
    column: str
    kind: pl.DataType | type[pl.DataType]
    meaning: str


FIELDS = {
    "signed_up_on": Field("learners", "signed_up_on", pl.Date, "The day of sign-up."),
    "cohort": Field("learners", "cohort", pl.String, "The month of sign-up, as YYYY-MM."),
    "timezone": Field("learners", "timezone", pl.String, "The learner's zone."),
    "status": Field("learner_snapshots", "contract_state", pl.String, "`trial`, `paid`, `grace`, `lapsed` or `none`."),
    "days_since_activity": Field("learner_snapshots", "days_since_activity", pl.Int64, "Empty before any activity."),
    "plan": Field("subscriber_risk", "plan", pl.String, "The current plan."),
    "paid_until": Field("subscriber_risk", "paid_until", pl.Date, "The day on which the paid time ends."),
    "p_leave_30d": Field("subscriber_risk", "p_leave_30d", pl.Float64, "The chance of churn within 30 days."),
    "p_not_renew": Field("subscriber_risk", "p_not_renew", pl.Float64, "The chance of not renewing."),
    "risk_reasons": Field("subscriber_risk", "reasons", pl.String, "What raises that risk, in words."),
    "lifetime_value": Field("subscriber_value", "lifetime_value", pl.Float64, "Revenue so far and expected."),
    "p_convert": Field("trial_conversion", "p_convert", pl.Float64, "The chance that a running trial converts."),
    "p_early_churn": Field("new_learner_risk", "p_churn", pl.Float64, "The chance of no activity on days 8 to 14."),
    "p_active_7d": Field("reengagement", "p_active_7d", pl.Float64, "The chance of activity within 7 days."),
    "learner_type": Field("learner_types", "learner_type", pl.String, "The type that the first 14 days showed."),
    "best_weekday": Field("send_times", "weekday", pl.Int64, "The best day to reach the learner; 1 is Monday."),
    "best_hour": Field("send_times", "start_hour", pl.Int64, "The start of the best three hours, in local time."),
    "priority": Field("worklist", "priority", pl.Int64, "The place on the work list; 1 is first."),
    "attention_reason": Field("worklist", "reason", pl.String, "Why the learner is on the work list."),
    "next_content_id": Field("recommendations", "content_id", pl.String, "The first recommendation."),
    "next_title": Field("recommendations", "title", pl.String, "Its title."),
    "next_url": Field("recommendations", "url", pl.String, "Its link."),
}
SOURCES = list(dict.fromkeys(field.table for field in FIELDS.values()))

PROFILES = Table(
    "learner_profiles",
    "One flat row per learner with every area's answer, for an app or a CRM. A column is empty where it does not "
    "apply. It is also `outputs/learner_profiles.csv`.",
    ["learner_id"],
    has_csv=True,
    columns={name: field.meaning for name, field in FIELDS.items()},
)


def _gather(inputs: Inputs) -> Result:
    """The columns are the same whatever the data supports, so that a CRM's mapping of them holds."""
    profiles = inputs["learners"].select("learner_id")
    chosen = {"recommendations": pl.col("rank") == 1, "learner_snapshots": pl.col("day") == inputs.as_of}
    for table in SOURCES:
        fields = {name: field for name, field in FIELDS.items() if field.table == table}
        if table not in inputs:
            profiles = profiles.with_columns(pl.lit(None, field.kind).alias(name) for name, field in fields.items())
            continue
        rows = inputs[table].filter(chosen.get(table, True))
        columns = [pl.col(field.column).cast(field.kind).alias(name) for name, field in fields.items()]
        profiles = profiles.join(rows.select("learner_id", *columns), "learner_id", "left")
    return Result({PROFILES.name: profiles.collect()})


STEPS: list[Fit | Step] = [
    Step("gather_profiles", "One row per learner", ["learners"], [PROFILES], _gather, optional_reads=SOURCES[1:])
]
