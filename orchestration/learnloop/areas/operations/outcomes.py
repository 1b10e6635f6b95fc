"""Scores the risks that were published against what then happened.

The labels are those of `snapshot_labels`, for any day and not only its weekly ones.
"""

from collections.abc import Mapping
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from learnloop.areas.operations.charts import outcomes_chart
from learnloop.home import Home
from learnloop.home.runs import read_runs
from learnloop.steps import Inputs, Result, Step, Table
from learnloop.util.files import replacing
from learnloop.util.frames import scan
from learnloop_ml.core.errors import NotEnoughData

RISKS = {
    "reengagement": ["p_active_7d"],
    "new_learner_risk": ["p_churn"],
    "subscriber_risk": ["p_leave_30d", "p_not_renew"],
}
# Late events can still change an outcome, so a day is scored again for this long before its risks are deleted.
SETTLING = timedelta(14)
METRICS = ("log_loss", "baseline_log_loss", "brier", "calibration_error", "auc")
SCHEMA = pl.Schema(
    {"risk": pl.String, "published_on": pl.Date, "known_on": pl.Date, "learners": pl.Int64}
    | dict.fromkeys(["predicted", "observed", *METRICS], pl.Float64)
)


def archive_risks(home: Home, as_of: date, tables: Mapping[str, pl.DataFrame]) -> None:
    """What a look back says was never published, and must not take the place of what was."""
    if not (names := RISKS.keys() & tables.keys()) or read_runs(home).is_look_back:
        return
    for name in names:
        with replacing(home.history / name / f"{as_of}.parquet") as draft:
            tables[name].select("learner_id", *RISKS[name]).write_parquet(draft)


def outcomes(inputs: Mapping[str, pl.LazyFrame], risk: str, day: date, published: pl.LazyFrame) -> pl.LazyFrame:
    """Add `label` to the risks published on `day`. For renewals, keep those that fell due within 30 days."""
    if risk == "p_churn":
        return published.join(inputs["new_learner_labels"].select("learner_id", label="has_churned"), "learner_id")
    if risk == "p_active_7d":
        active = inputs["active_days"].filter(pl.col("day").is_between(day, day + timedelta(6)))
        flags = active.select("learner_id", label=True).unique()
        return published.join(flags, "learner_id", "left").with_columns(pl.col("label").fill_null(False))

    known = inputs["contract_states"].filter(pl.col("from_day") <= day).unique("learner_id", keep="last")
    spells = published.join(known.select("learner_id", "spell_number", due="paid_until"), "learner_id").join(
        inputs["spells"], ["learner_id", "spell_number"]
    )
    last_day, ended = day + timedelta(29), pl.col("paid_until")
    if risk == "p_leave_30d":
        return spells.with_columns(label=(pl.col("status") == "churned") & ended.is_between(day, last_day))
    return spells.filter(pl.col("due") <= last_day).with_columns(label=(ended <= pl.col("due")).fill_null(False))


def _score(inputs: Inputs, risk: str, day: date, path: Path) -> dict[str, float | None]:
    from learnloop_ml.core.metrics import log_loss, probability_metrics

    published = scan(path).select("learner_id", risk)
    rows = outcomes(inputs, risk, day, published).sort("learner_id").select("label", risk).drop_nulls().collect()
    if rows.is_empty():
        return {"learners": 0}
    labels, predicted = rows["label"].to_numpy(), rows[risk].to_numpy().astype(float)
    means = {"learners": len(rows), "predicted": predicted.mean(), "observed": labels.mean()}
    baseline = {"baseline_log_loss": log_loss(labels, [labels.mean()] * len(rows))}
    return {**means, **baseline, **probability_metrics(labels, predicted)}


def _score_history(inputs: Inputs) -> Result:
    history = inputs.store.home.history
    ledger = history / "scores.parquet"
    scores = scan(ledger).collect().to_dicts() if ledger.exists() else []
    waits = {"reengagement": 7, "new_learner_risk": 13, "subscriber_risk": 30 + inputs.settings.features.grace_days}
    settled = []
    for path in sorted(path for name in RISKS for path in (history / name).glob("[0-9]*.parquet")):
        day = date.fromisoformat(path.stem)
        if (known_on := day + timedelta(waits[path.parent.name])) <= inputs.as_of:
            for risk in RISKS[path.parent.name]:
                scores.append(
                    {"risk": risk, "published_on": day, "known_on": known_on, **_score(inputs, risk, day, path)}
                )
            if known_on + SETTLING <= inputs.as_of:
                settled.append(path)

    # Settling cannot be undone. So on doubtful input the scores on record stand, and new ones hold for this run alone.
    runs = read_runs(inputs.store.home)
    table = pl.DataFrame(scores, SCHEMA).unique(["risk", "published_on"], keep="first" if runs.doubts else "last")
    table = table.sort("risk", "published_on")
    if not (runs.doubts or runs.is_look_back):
        with replacing(ledger) as draft:
            table.write_parquet(draft)
        for path in settled:
            path.unlink()

    table = table.filter(pl.col("known_on") <= inputs.as_of, pl.col("learners") > 0)
    if table.is_empty():
        raise NotEnoughData("it needs risks from an earlier run whose outcomes are known by now")
    latest = table.unique("risk", keep="last", maintain_order=True)
    lost = latest.filter(pl.col("auc").is_not_null(), pl.col("log_loss") > pl.col("baseline_log_loss"))
    return Result(
        {"risk_outcomes": table},
        metrics={f"{row['risk']}_log_loss": row["log_loss"] for row in latest.to_dicts()},
        charts=[outcomes_chart(table)],
        warnings=[
            f"{row['risk']}, as published on {row['published_on']}, did worse than one rate for everyone."
            for row in lost.filter(pl.col("learners") >= 200).to_dicts()
        ],
    )


RISK_OUTCOMES = Step(
    "score_published_risks",
    "Published risks against their outcomes",
    ["active_days", "contract_states", "spells", "new_learner_labels"],
    [
        Table(
            "risk_outcomes",
            "How each day's published risks fared, once that was known.",
            ["risk", "published_on"],
            columns={
                "risk": "The column that was published, such as `p_leave_30d`.",
                "published_on": "The as-of day of the run that published it.",
                "known_on": "The first as-of day on which its outcomes were known.",
                "learners": "How many had both a risk and an outcome.",
                "predicted": "Their mean risk.",
                "observed": "The share of them to whom it happened.",
                "log_loss": "The mean negative log-likelihood of the outcomes. Lower is better.",
                "baseline_log_loss": "The log loss of giving everyone the observed share.",
                "brier": "The mean squared difference between risk and outcome.",
                "calibration_error": "The mean gap between predicted and observed, over groups of like risk.",
                "auc": "The area under the ROC curve. Empty if all had the same outcome.",
            },
        )
    ],
    _score_history,
    settings=["features.grace_days"],
    reads_home=True,
)
