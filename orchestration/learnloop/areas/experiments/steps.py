"""The fits and steps of the area `experiments`."""

import polars as pl

from learnloop.areas.experiments.charts import effect_charts, uplift_charts
from learnloop.areas.experiments.tables import EXPERIMENT_LEARNERS, EXPERIMENT_RESULTS, UNLIKELY_TO_HELP, UPLIFT
from learnloop.steps import Fit, Inputs, Result, Step
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import FitResult

COVARIATE_TABLES = ["learners", "active_days", "contract_states"]
CONTRACT_TABLES = ["contract_terms", "renewal_decisions"]
NO_TEXT = pl.lit(None, pl.String)


def _observe(inputs: Inputs) -> Result:
    from learnloop.areas.experiments.outreach import own_assignments
    from learnloop_ml.experiments.outcomes import observe

    assignments = inputs["assignments"].collect().with_columns(draw=NO_TEXT, test=NO_TEXT, weight=1.0)
    if (own := own_assignments(inputs, assignments["experiment"].unique().to_list())) is not None:
        own = own.with_columns(is_in_two_arms=False, was_active_only_before=False)
        assignments = pl.concat([assignments, own], how="diagonal")
    if assignments.is_empty():
        raise NotEnoughData("it needs an assignments table, or messages that were sent to all but a hold-out")
    # Without a log, nobody's activity is known, which is not the same as nobody being active.
    names = ["learners", "trial_summaries"]
    if inputs.manifest.has_activity:
        names += ["active_days"]
    if inputs.manifest.rows["contracts"]:
        names += ["contract_states", *CONTRACT_TABLES]
    tables, settings = {name: inputs[name] for name in names}, inputs.settings
    observed = observe(assignments, tables, inputs.as_of, settings.experiments, settings.features.grace_days)
    return Result({"experiment_learners": observed})


def _measure(inputs: Inputs) -> Result:
    from learnloop.areas.experiments.outreach import planned_shares
    from learnloop_ml.experiments.results import analyse

    settings, observed = inputs.settings, inputs["experiment_learners"].collect()
    shares = planned_shares(observed.lazy(), settings.outreach)
    analysis = analyse(observed, inputs.as_of, settings.experiments, settings.seed, shares)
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
    from learnloop_ml.experiments.campaigns import WHOLE_ARMS
    from learnloop_ml.experiments.training import fit_uplift

    # Most learners in whole arms were never going to get a message, so they cannot show whom one helps.
    observed = inputs["experiment_learners"].filter(pl.col("test").ne_missing(WHOLE_ARMS)).collect()
    return fit_uplift(observed, inputs.settings.experiments, inputs.settings.seed)


def _score(inputs: Inputs) -> Result:
    from learnloop_ml.experiments.campaigns import MESSAGES, own_names

    scores = inputs.predict("uplift_model")["uplift"]
    outreach = own_names(inputs["experiment_learners"], inputs.settings.outreach.experiment).get(MESSAGES, "")
    unlikely = scores.filter("is_unlikely_to_help", experiment=outreach).select("learner_id", "metric")
    absent = {} if len(unlikely) else {"unlikely_to_help": "it needs uplift to win clearly on outreach's own messages"}
    return Result({"uplift": scores.drop("is_unlikely_to_help"), "unlikely_to_help": unlikely}, absent)


STEPS: list[Fit | Step] = [
    Step(
        "observe_experiments",
        "Learners in experiments",
        reads=["assignments", "messages", "trial_summaries", *COVARIATE_TABLES, *CONTRACT_TABLES],
        writes=[EXPERIMENT_LEARNERS],
        run=_observe,
        settings=["experiments.*_days", "features.grace_days", "outreach"],
        reads_home=True,
    ),
    Step(
        "measure_experiments",
        "Experiment results",
        reads=["experiment_learners"],
        writes=[EXPERIMENT_RESULTS],
        run=_measure,
        settings=["experiments", "outreach.experiment", "outreach.*_share"],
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
        reads=["uplift_model", "experiment_learners", *COVARIATE_TABLES],
        writes=[UPLIFT, UNLIKELY_TO_HELP],
        run=_score,
        settings=["outreach.experiment"],
    ),
]
