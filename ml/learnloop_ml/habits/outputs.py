"""The equations as tables."""

from collections.abc import Mapping, Sequence
from datetime import date

import polars as pl

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.habits.choice import ChoiceEquation
from learnloop_ml.habits.daily import DailyEquation
from learnloop_ml.habits.usage import UsageModel

Equations = Mapping[str, DailyEquation | ChoiceEquation]


def habit_tables(
    usage: UsageModel | None, choice: ChoiceEquation | None, tables: Tables, as_of: date
) -> dict[str, pl.DataFrame]:
    """The curves, the parameters and each learner's state, from whichever equations the data supports."""
    equations: Equations = {**(usage.equations() if usage else {}), **({"contract": choice} if choice else {})}
    learners = learner_table(
        tables["learners"].select("learner_id").collect(),
        tables["usage_habits"].collect() if usage else None,
        choice.predict(tables, as_of)["plan_choices"] if choice else None,
    )
    return {
        "habit_curves": curve_table(equations),
        "habit_parameters": parameter_table(equations, usage.parameters() if usage else {}),
        "learner_habits": with_published_chances(learners, tables),
    }


def curve_table(equations: Equations) -> pl.DataFrame:
    """With so many points and terms, some leave a 90% band by chance, so `is_clear` asks for about 99.9%."""
    is_clear = (pl.col("effect").abs() > 2 * (pl.col("upper") - pl.col("effect"))).any().over("term")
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


def parameter_table(equations: Equations, derived: Mapping[str, Mapping[str, list[float]]]) -> pl.DataFrame:
    """The equations' own parameters, after those that are `derived` for each."""
    rows = [(name, key, *band) for name, bands in derived.items() for key, band in bands.items()]
    rows += [(name, key, *band) for name, equation in equations.items() for key, band in equation.parameters().items()]
    schema = {"equation": pl.String, "parameter": pl.String} | dict.fromkeys(["estimate", "lower", "upper"], pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")


def learner_table(learners: pl.DataFrame, usage: pl.DataFrame | None, choices: pl.DataFrame | None) -> pl.DataFrame:
    """A row per learner, with the same columns whichever equations the data supports."""
    numbers = ["habit_strength", "habit_multiplier", "learner_effect", "learner_effect_sd"]
    numbers += ["p_session_tomorrow", "p_game_given_session"]
    plans = pl.List(pl.Struct({"plan": pl.String, "probability": pl.Float64}))
    schema = dict.fromkeys(numbers, pl.Float64) | {"next_choice": pl.String, "p_any_plan": pl.Float64}
    table = learners.select("learner_id")
    for part in (usage, choices):
        if part is not None:
            table = table.join(part, "learner_id", "left", maintain_order="left")
    blank = pl.DataFrame(schema={"learner_id": pl.String, **schema, "plan_probabilities": plans})
    return pl.concat([blank, table], how="diagonal_relaxed")


def with_published_chances(learners: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """A question has one answer.

    Whether a subscriber renews or a trial converts is for the risk models to say, and the contract equation shares that
    among the plans. A session today is one way to be active this week, and so is no likelier.
    """
    answers = {
        "p_renew": ("subscriber_risk", 1 - pl.col("p_not_renew")),
        "p_convert": ("trial_conversion", pl.col("p_convert")),
        "p_week": ("reengagement", pl.col("p_active_7d")),
    }
    rows = learners
    for column, (name, answer) in answers.items():
        if name in tables:
            published = tables[name].select("learner_id", answer.alias(column)).collect()
            rows = rows.join(published, "learner_id", "left", maintain_order="left")
        else:
            rows = rows.with_columns(pl.lit(None, pl.Float64).alias(column))
    published_choice = pl.when(next_choice="renewal").then("p_renew").when(next_choice="trial_end").then("p_convert")
    p_any_plan, today = pl.coalesce(published_choice, "p_any_plan"), pl.col("p_session_tomorrow")

    plans = pl.col("plan_probabilities")
    own = plans.list.eval(pl.element().struct["probability"])
    rescaled = (
        rows.filter(plans.is_not_null())
        .select("learner_id", plans, scaled=own * (p_any_plan / own.list.sum()).fill_nan(0))
        .explode("plan_probabilities", "scaled")
        .group_by("learner_id", maintain_order=True)
        .agg(plan_probabilities=pl.struct(plans.struct["plan"], probability="scaled"))
    )
    return rows.with_columns(
        p_any_plan=p_any_plan, p_session_tomorrow=pl.when(today > pl.col("p_week")).then("p_week").otherwise(today)
    ).update(rescaled, on="learner_id")[learners.columns]
