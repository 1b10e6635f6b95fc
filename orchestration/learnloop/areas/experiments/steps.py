"""The fits and steps of the area `experiments`."""

import polars as pl

from learnloop.areas.experiments.charts import effect_charts, uplift_charts
from learnloop.areas.experiments.tables import EXPERIMENT_LEARNERS, EXPERIMENT_RESULTS, UPLIFT
from learnloop.steps import Fit, Inputs, Result, Step
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import FitResult

COVARIATE_TABLES = ["learners", "active_days", "contract_states"]


def _observe(inputs: Inputs) -> Result:
    from learnloop_ml.experiments.outcomes import observe

    assignments = inputs["assignments"].collect()
    if assignments.is_empty():
        raise NotEnoughData("it needs an assignments table, or messages that have been sent")
    # Without a log, nobody's activity is known, which is not the same as nobody being active.
    names = ["learners"]
    if inputs.manifest.has_activity:
        names += ["active_days"]
    if inputs.manifest.rows["contracts"]:
        names += ["contract_terms", "contract_states", "renewal_decisions"]
    tables, settings = {name: inputs[name] for name in names}, inputs.settings
    observed = observe(assignments, tables, inputs.as_of, settings.experiments, settings.features.grace_days)
    return Result({"experiment_learners": observed})


def _measure(inputs: Inputs) -> Result:
    from learnloop_ml.experiments.results import analyse

    settings = inputs.settings
    analysis = analyse(inputs["experiment_learners"].collect(), inputs.as_of, settings.experiments, settings.seed)
    results, notes, warnings = analysis.results, analysis.notes, analysis.warnings
    if results.is_empty():
        reason = "it needs learners in a control and another variant whose outcomes are known"
        return Result({}, {"experiment_results": reason}, notes=notes, warnings=warnings)
    decided = results.filter(pl.col("verdict").is_in(["helps", "harms"]))["sentence"].to_list()
    return Result(
        {"experiment_results": results},
        metrics={"experiments": results["experiment"].n_unique()},
        notes=[*decided, *notes],
        warnings=warnings,
        charts=effect_charts(results),
    )


def _fit(inputs: Inputs) -> FitResult:
    from learnloop_ml.experiments.training import fit_uplift

    return fit_uplift(inputs["experiment_learners"].collect(), inputs.settings.experiments, inputs.settings.seed)


def _score(inputs: Inputs) -> Result:
    uplift = inputs.predict("uplift_model")["uplift"]
    return Result({"uplift": uplift.drop("is_unlikely_to_help")})


STEPS: list[Fit | Step] = [
    Step(
        "observe_experiments",
        "Learners in experiments",
        reads=["assignments", *COVARIATE_TABLES, "contract_terms", "renewal_decisions"],
        writes=[EXPERIMENT_LEARNERS],
        run=_observe,
        settings=["experiments.*_days", "features.grace_days"],
    ),
    Step(
        "measure_experiments",
        "Experiment results",
        reads=["experiment_learners"],
        writes=[EXPERIMENT_RESULTS],
        run=_measure,
        settings=["experiments"],
    ),
    Fit(
        "uplift_model",
        "Whom a variant helps",
        "Predicts each learner's effect in each experiment, and is judged on learners whom it has not seen.",
        reads=["experiment_learners", *COVARIATE_TABLES],
        run=_fit,
        charts=uplift_charts,
        settings=["experiments.worthwhile_effect"],
    ),
    Step(
        "score_uplift",
        "Each learner's expected effect",
        reads=["uplift_model", *COVARIATE_TABLES],
        writes=[UPLIFT],
        run=_score,
    ),
]
