"""Every variant against its control, on every metric that is known."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from learnloop_ml.experiments.adjustment import expected_outcomes, usable_covariates
from learnloop_ml.experiments.balance import check_balance
from learnloop_ml.experiments.comparison import compare, periods
from learnloop_ml.experiments.outcomes import CONTROL, household_numbers, metrics_of
from learnloop_ml.experiments.settings import ExperimentsSettings
from learnloop_ml.experiments.timeline import day_numbers
from learnloop_ml.experiments.verdicts import SHARES, decide, describe, expected_growth

FIXED_ERROR_RATE = 0.05
SCHEMA: dict[str, Any] = {
    **dict.fromkeys(["experiment", "variant", "metric"], pl.String),
    **dict.fromkeys(["learners", "control_learners", "households", "control_households"], pl.Int64),
    **dict.fromkeys(["control_mean", "effect", "lower", "upper", "standard_error"], pl.Float64),
    "verdict": pl.String,
    "weeks_needed": pl.Int64,
    **dict.fromkeys(["sentence", "warning"], pl.String),
    "window_days": pl.Int64,
    "started_on": pl.Date,
    **dict.fromkeys(["effect_per_messaged", "variance_removed"], pl.Float64),
    **dict.fromkeys(["unadjusted_effect", "unadjusted_lower", "unadjusted_upper", "sample_ratio_p"], pl.Float64),
    "learners_in_two_arms": pl.Int64,
}


@dataclass
class Analysis:
    results: pl.DataFrame
    warnings: list[str] = field(default_factory=list)
    """What is wrong with an experiment."""
    notes: list[str] = field(default_factory=list)
    """What is not known yet, or is worth knowing."""


def analyse(
    observed: pl.DataFrame,
    as_of: date,
    settings: ExperimentsSettings,
    seed: int = 0,
    shares: Mapping[str, Mapping[str, float]] | None = None,
) -> Analysis:
    """The table `experiment_results`, from the rows that `observe` gives. `shares` adds to those of `settings`.

    `observed` may have `is_in_two_arms`, and an empty `variant` where the first one is not known. Where the treatment
    is a message, it may have `was_messaged`.
    """
    observed = observed.with_columns(
        pl.lit(default, pl.Boolean).alias(name)
        for name, default in {"is_in_two_arms": False, "was_messaged": None}.items()
        if name not in observed.columns
    )
    plans = {**(shares or {}), **settings.shares}
    results = []
    warnings: list[str] = []
    notes: list[str] = []
    for (name,), everyone in sorted(observed.partition_by("experiment", as_dict=True).items()):
        rows, doubles = everyone.drop_nulls("variant"), int(everyone["is_in_two_arms"].sum())
        variants = sorted(rows["variant"].unique())
        if doubles:
            warnings.append(f"{name}: {_doubles(doubles)}")
        if CONTROL not in variants or len(variants) < 2:
            found = ", ".join(variants[:10]) or "none"
            warnings.append(f"{name} is not measured: it needs the variant {CONTROL} and another, and has {found}.")
            continue
        balance = check_balance(rows, plans.get(str(name)))
        if balance.warning:
            (warnings if balance.is_broken else notes).append(f"{name}: {balance.warning}")
        notes += [f"{name}: {note}" for note in _notes(rows)]

        facts = {"experiment": name, "started_on": rows["assigned_on"].min(), "sample_ratio_p": balance.p_value}
        for result in _measure(rows, as_of, settings, seed):
            cautions = [result.get("warning"), balance.warning, _doubles(doubles) if doubles else ""]
            result |= facts | {"learners_in_two_arms": doubles, "warning": " ".join(filter(None, cautions))}
            if balance.is_broken:
                result |= {"verdict": "unreliable", "weeks_needed": None}
            results.append(result | {"sentence": describe(result)})
    return Analysis(pl.DataFrame(results, SCHEMA), warnings, notes)


def _doubles(count: int) -> str:
    learners = "1 learner is" if count == 1 else f"{count:,} learners are"
    return f"{learners} in two arms. Each counts in the first, or in neither if both came at once."


def _notes(rows: pl.DataFrame) -> Iterator[str]:
    if split := (rows.group_by("household").agg(pl.col("variant").n_unique())["variant"] > 1).sum():
        yield f"{split:,} of the households have learners in different arms, who may influence one another."
    for metric in metrics_of(rows):
        if not rows[metric].count():
            yield f"{metric} will be known from {rows[f'{metric}_known_on'].min()!s}."


def _measure(rows: pl.DataFrame, as_of: date, settings: ExperimentsSettings, seed: int) -> Iterator[dict[str, Any]]:
    covariates, metrics = usable_covariates(rows), metrics_of(rows)
    for metric in metrics:
        known = rows.drop_nulls(metric)
        if known.is_empty():
            continue
        known = known.with_columns(expected=expected_outcomes(known, metric, covariates, seed))
        # Five metrics are five chances of a false alarm, so they share the rate.
        error_rate, growth = settings.false_alarm_rate / len(metrics), expected_growth(rows, metric, as_of)
        window = (known[f"{metric}_known_on"] - known["assigned_on"]).dt.total_days().max()
        variants = set(known["variant"].unique())
        for variant in sorted(variants - {CONTROL}) if CONTROL in variants else ():
            pair = known.filter(pl.col("variant").is_in([variant, CONTROL]))
            result = _contrast(pair, metric, error_rate, settings.smallest_effect, growth)
            yield result | {
                "variant": variant,
                "metric": metric,
                "window_days": None if metric == "renewed" else window,
            }


def _contrast(
    pair: pl.DataFrame, metric: str, error_rate: float, smallest_effect: float, growth: np.ndarray
) -> dict[str, Any]:
    outcome, is_treated = pair[metric].to_numpy(), (pair["variant"] != CONTROL).to_numpy()
    household, period = household_numbers(pair), periods(day_numbers(pair["assigned_on"]))
    control_mean = outcome[~is_treated].mean()
    plain_effect = outcome[is_treated].mean() - control_mean
    result: dict[str, Any] = {
        "learners": is_treated.sum(),
        "control_learners": (~is_treated).sum(),
        "households": len(np.unique(household[is_treated])),
        "control_households": len(np.unique(household[~is_treated])),
        "control_mean": control_mean,
        "effect": plain_effect,
        "unadjusted_effect": plain_effect,
        "lower": None,
        "verdict": "needs_more_time" if growth[-1] > 1 else "cannot_tell",
    }
    adjusted = compare(outcome - pair["expected"].to_numpy(), is_treated, household, period)
    unadjusted, plain = compare(outcome, is_treated, household, period), compare(outcome, is_treated, household)
    if adjusted is None or unadjusted is None or plain is None:
        return result | {"lack": "it needs two households in each arm that were assigned over the same days"}
    if np.ptp(outcome) == 0 or not adjusted.standard_error or not unadjusted.standard_error:
        return result | {"lack": "it is the same for every learner so far"}

    margin, fixed_margin = float(adjusted.sequential_margin(error_rate)), plain.fixed_margin(FIXED_ERROR_RATE)
    verdict, weeks = decide(adjusted, error_rate, smallest_effect * abs(control_mean), growth)
    # A share cannot move by more than the whole.
    limit = 1 if metric in SHARES else np.inf
    lower, effect, upper = np.clip(adjusted.effect + margin * np.array([-1, 0, 1]), -limit, limit)
    result |= {
        "effect": effect,
        "lower": lower,
        "upper": upper,
        "standard_error": adjusted.standard_error,
        "verdict": verdict,
        "weeks_needed": weeks,
        "variance_removed": 1 - (adjusted.standard_error / unadjusted.standard_error) ** 2,
        "unadjusted_lower": plain_effect - fixed_margin,
        "unadjusted_upper": plain_effect + fixed_margin,
    }
    return result | _reach(pair, is_treated, effect)


def _reach(pair: pl.DataFrame, is_treated: np.ndarray, effect: float) -> dict[str, Any]:
    """The effect on those whom a message reached: the effect over the difference in reach (Wald's ratio)."""
    if pair["was_messaged"].has_nulls():
        return {}
    was_messaged = pair["was_messaged"].to_numpy()
    treated, control = was_messaged[is_treated].mean(), was_messaged[~is_treated].mean()
    if control < treated / 2:
        return {"effect_per_messaged": effect / (treated - control)}
    cause = "The hold-out got about as many messages as the rest" if treated else "None of these learners got a message"
    warning = f"{cause}, so this says nothing of their effect."
    return {"verdict": "unreliable", "weeks_needed": None, "warning": warning}
