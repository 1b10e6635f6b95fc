"""The equations as tables."""

from collections.abc import Mapping, Sequence

import polars as pl

from learnloop_ml.habits.choice import ChoiceEquation
from learnloop_ml.habits.daily import DailyEquation

Equations = Mapping[str, DailyEquation | ChoiceEquation]


def curve_table(equations: Equations) -> pl.DataFrame:
    """With so many points and terms, some leave a 90% band by chance, so `is_clear` asks for about 99%."""
    is_clear = (pl.col("effect").abs() > 1.6 * (pl.col("upper") - pl.col("effect"))).any().over("term")
    return pl.concat(
        equation.layout.curves(equation.posterior).select(pl.lit(name).alias("equation"), pl.all(), is_clear=is_clear)
        for name, equation in equations.items()
    )


def term_notes(name: str, equation: DailyEquation | ChoiceEquation, left_out: Sequence[str]) -> list[str]:
    flat = curve_table({name: equation}).filter(is_clear=False)["term"].unique(maintain_order=True)
    findings: dict[str, Sequence[str]] = {
        "Left out of the {} equation, as the data cannot identify them": left_out,
        "No clear effect in the {} equation": flat.to_list(),
    }
    return [
        f"{text.format(name)}: {', '.join(terms).replace('_', ' ')}." for text, terms in findings.items() if len(terms)
    ]


def parameter_table(equations: Equations, formation: Mapping[str, list[float]]) -> pl.DataFrame:
    rows = [("session", name, *band) for name, band in formation.items()]
    rows += [(name, key, *band) for name, equation in equations.items() for key, band in equation.parameters().items()]
    schema = {"equation": pl.String, "parameter": pl.String} | dict.fromkeys(["estimate", "lower", "upper"], pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")


def learner_table(learners: pl.DataFrame, usage: pl.DataFrame | None, choices: pl.DataFrame | None) -> pl.DataFrame:
    """A row per learner, with the same columns whichever equations the data supports."""
    numbers = ["habit_strength", "learner_effect", "learner_effect_sd", "p_session_tomorrow", "p_game_given_session"]
    plans = pl.List(pl.Struct({"plan": pl.String, "probability": pl.Float64}))
    schema = dict.fromkeys(numbers, pl.Float64) | {"next_choice": pl.String, "p_any_plan": pl.Float64}
    table = learners.select("learner_id")
    for part in (usage, choices):
        if part is not None:
            table = table.join(part, "learner_id", "left", maintain_order="left")
    blank = pl.DataFrame(schema={"learner_id": pl.String, **schema, "plan_probabilities": plans})
    return pl.concat([blank, table], how="diagonal_relaxed")


def study_table(tables: Mapping[str, pl.LazyFrame]) -> pl.DataFrame:
    """The headline figures of the descriptive study, from those of its tables that exist."""
    learners, days = pl.col("learners"), pl.col("days")
    is_buyer, used = pl.col("plan").is_not_null(), learners * pl.col("mean_active_days")
    figures = {
        "study_learners": {"learners": pl.len()},
        "trial_usage_by_plan": {
            "finished_trials": learners.sum(),
            "share_subscribed": learners.filter(is_buyer).sum() / learners.sum(),
            "trial_days_of_subscribers": used.filter(is_buyer).sum() / learners.filter(is_buyer).sum(),
            "trial_days_of_others": used.filter(~is_buyer).sum() / learners.filter(~is_buyer).sum(),
        },
        "trial_day_correlations": {
            "next_day_correlation": pl.col("correlation").filter(pl.col("other_day") == pl.col("trial_day") + 1).mean()
        },
        "contract_attendance": {"attendance_under_contract": (days * pl.col("attendance")).sum() / days.sum()},
    }
    parts = [
        tables[name].select(**values).cast(pl.Float64).collect() for name, values in figures.items() if name in tables
    ]
    return pl.concat(part.unpivot(variable_name="measure") for part in parts).filter(pl.col("value").is_finite())
