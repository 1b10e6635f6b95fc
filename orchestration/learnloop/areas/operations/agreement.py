"""Checks that the outputs give one answer to each question."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from learnloop.steps import Inputs, Result, Step, Table
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import Tables

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Rule:
    words: str
    tables: Sequence[str]
    """They are joined by learner. A column that both have gets `_right` in the second."""
    gap: pl.Expr
    """Above zero where a learner breaks the rule, and empty where it does not apply."""


def rules(return_days: int) -> list[Rule]:
    renews, any_plan, week = 1 - pl.col("p_not_renew"), pl.col("p_any_plan"), pl.col("p_active_7d")
    of_plans = pl.col("plan_probabilities").list.eval(pl.element().struct["probability"]).list.sum()
    shorter, longer = (week, pl.col("p_return")) if return_days >= 7 else (pl.col("p_return"), week)
    return [
        Rule("p_renew is 1 - p_not_renew", ["subscriber_value", "subscriber_risk"], (pl.col("p_renew") - renews).abs()),
        Rule(
            "p_any_plan at a renewal is 1 - p_not_renew",
            ["learner_habits", "subscriber_risk"],
            pl.when(next_choice="renewal").then((any_plan - renews).abs()),
        ),
        Rule(
            "p_any_plan in a trial is p_convert",
            ["learner_habits", "trial_conversion"],
            pl.when(next_choice="trial_end").then((any_plan - pl.col("p_convert")).abs()),
        ),
        Rule("plan_probabilities add up to p_any_plan", ["learner_habits"], (of_plans - any_plan).abs()),
        Rule("p_leave_30d is at most p_gone_30d", ["subscriber_risk"], pl.col("p_leave_30d") - pl.col("p_gone_30d")),
        Rule(
            "p_session_tomorrow is at most p_active_7d",
            ["learner_habits", "reengagement"],
            pl.col("p_session_tomorrow") - week,
        ),
        Rule("a return is no less likely over more days", ["reengagement"], shorter - longer),
        Rule(
            "both columns named p_return are equal",
            ["hawkes_fits", "reengagement"],
            (pl.col("p_return") - pl.col("p_return_right")).abs(),
        ),
    ]


def agreement(tables: Tables, return_days: int) -> pl.DataFrame:
    """A row for each rule whose tables exist."""
    found = []
    for rule in rules(return_days):
        if all(name in tables for name in rule.tables):
            rows = tables[rule.tables[0]]
            for name in rule.tables[1:]:
                rows = rows.join(tables[name], "learner_id")
            counts = {"compared": rule.gap.count(), "disagreeing": (rule.gap > TOLERANCE).sum()}
            found.append(rows.select(rule=pl.lit(rule.words), **counts).collect())
    if not found:
        raise NotEnoughData("it needs an output with probabilities")
    return pl.concat(found)


def _check(inputs: Inputs) -> Result:
    table = agreement(inputs, inputs.settings.timing.return_days)
    warnings = [
        f"Outputs disagree for {disagreeing:,} of {compared:,} learners, against the rule that {rule}."
        for rule, compared, disagreeing in table.filter(pl.col("disagreeing") > 0).rows()
    ]
    return Result({"agreement": table}, warnings=warnings)


AGREEMENT = Step(
    "check_agreement",
    "Agreement between outputs",
    reads=[],
    writes=[
        Table(
            "agreement",
            "Whether outputs that answer the same question give the same answer.",
            ["rule"],
            columns={
                "rule": "What must hold for each learner.",
                "compared": "The learners to whom the rule applies.",
                "disagreeing": "Those for whom it does not hold.",
            },
            warning_check=("outputs_agree", "No learner has two answers to one question."),
        )
    ],
    run=_check,
    optional_reads=sorted({name for rule in rules(7) for name in rule.tables}),
    settings=["timing.return_days"],
)
