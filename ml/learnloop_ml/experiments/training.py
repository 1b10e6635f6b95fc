"""One uplift model for each experiment, variant and metric that has enough learners."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from learnloop_ml.core.errors import NotEnoughData, if_supported
from learnloop_ml.core.evidence import Evidence
from learnloop_ml.core.fit_result import Candidate, FitResult, Tables
from learnloop_ml.experiments.adjustment import usable_covariates
from learnloop_ml.experiments.covariates import add_covariates
from learnloop_ml.experiments.outcomes import CONTROL, metrics_of
from learnloop_ml.experiments.settings import ExperimentsSettings
from learnloop_ml.experiments.uplift import BASELINES, CLEAR_WIN, FEWEST_HOUSEHOLDS, Effects, fit_effects

KEYS = ["experiment", "variant", "metric"]
METRIC = "top_half_gain"


@dataclass(frozen=True)
class UpliftModel:
    effects: dict[tuple[str, str, str], Effects]
    """By experiment, variant and metric."""

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        """`uplift`: the effect to expect for each learner, were they assigned on the as-of day."""
        learners = tables["learners"].select("learner_id", assigned_on=pl.lit(as_of)).collect()
        today = add_covariates(learners, tables)
        parts = []
        for key, model in self.effects.items():
            names = [pl.lit(value).alias(name) for name, value in zip(KEYS, key, strict=True)]
            effect = pl.Series(model.predict(today), dtype=pl.Float64)
            is_unlikely = pl.lit(False) if model.skip_below is None else effect < model.skip_below
            parts.append(today.select(*names, "learner_id", effect=effect, is_unlikely_to_help=is_unlikely))
        return {"uplift": pl.concat(parts)}


def fit_uplift(observed: pl.DataFrame, settings: ExperimentsSettings, seed: int = 0) -> FitResult:
    """Fit on the rows that `observe` gives. The result's table `uplift_validation` has each model's held-out gains."""
    effects, spreads = {}, {}
    for (name,), rows in sorted(observed.drop_nulls("variant").partition_by("experiment", as_dict=True).items()):
        covariates = usable_covariates(rows)
        for variant in sorted(set(rows["variant"].unique()) - {CONTROL}):
            both = rows.filter(pl.col("variant").is_in([variant, CONTROL]))
            for metric in (metric for metric in metrics_of(both) if both[metric].count()):
                pair = both.drop_nulls(metric)
                if model := if_supported(fit_effects, pair, metric, covariates, settings.worthwhile_effect, seed):
                    effects[str(name), variant, metric] = model
                    spreads[str(name), variant, metric] = pair[metric].to_numpy().std()
    if not effects:
        raise NotEnoughData(f"it needs an experiment with known outcomes for {FEWEST_HOUSEHOLDS} households an arm")

    def overall(policy: str) -> float:
        # Days and money can be averaged only in standard deviations.
        gains = [model.gains[policy] / spreads[key] for key, model in effects.items()]
        return float(sum(gains) / len(gains))

    validation = pl.DataFrame(
        dict(zip(KEYS, key, strict=True))
        | {"policy": policy, "gain": gain, "standard_error": model.standard_errors[policy]}
        | {"uplift_clearly_wins": model.lead >= CLEAR_WIN}
        for key, model in effects.items()
        for policy, gain in model.gains.items()
    )
    wins = sum(model.lead >= CLEAR_WIN for model in effects.values())
    lead = max(model.lead for model in effects.values())
    evidence = Evidence(overall("uplift"), overall("everyone"), observed["learner_id"].n_unique(), lead)
    return FitResult(
        model=UpliftModel(effects),
        metric=METRIC,
        higher_is_better=True,
        candidates=[Candidate(policy, {METRIC: overall(policy)}) for policy in (*BASELINES, "uplift")],
        # Where effects do not differ, the model has shrunk to the average, and treating everyone is the finding.
        winner="uplift" if wins else "everyone",
        baseline="everyone" if wins else None,
        evidence=evidence if wins else None,
        parameters={"models": len(effects)},
        tables={"uplift_validation": validation},
        notes=[f"Of {len(effects)} models, {wins} clearly beat both everyone and the riskiest on held-out learners."],
    )
