"""The fits and steps of the area `churn`."""

from contextlib import suppress
from typing import TYPE_CHECKING, cast

import polars as pl

from learnloop.areas.churn.charts import risk_charts
from learnloop.areas.churn.tables import NEW_LEARNER_RISK, SUBSCRIBER_RISK, TRIAL_CONVERSION
from learnloop.steps import Fit, Inputs, Result, Step
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import FitResult

if TYPE_CHECKING:
    from learnloop_ml.churn.questions import Question
    from learnloop_ml.churn.subscribers import SubscriberModel

OTHER_MODELS = ["retention_snapshots", "timing_snapshots", "habit_snapshots"]


def _subscriber_fit(question: "Question", title: str, description: str) -> Fit:
    def run(inputs: Inputs) -> FitResult:
        from learnloop_ml.churn.subscribers import fit_subscribers

        settings = inputs.settings
        return fit_subscribers(inputs, question, settings.churn, settings.seed, settings.features.grace_days)

    reads = ["subscriber_snapshots", "snapshot_labels", "trial_summaries"]
    return Fit(
        f"{question}_model",
        title,
        description,
        reads,
        run,
        lambda fit: risk_charts(fit, title),
        OTHER_MODELS,
        settings=["churn", "features.grace_days"],
        takes_own_features=True,
    )


def _fit_new_learners(inputs: Inputs) -> FitResult:
    from learnloop_ml.churn.new_learners import fit_new_learners

    return fit_new_learners(inputs, inputs.settings.churn, inputs.settings.seed)


def _score_subscribers(inputs: Inputs) -> Result:
    from learnloop_ml.churn.outputs import subscriber_risk, with_curves

    scored: dict[str, pl.DataFrame] = {}
    for question in ("renewal", "early_exit"):
        with suppress(NotEnoughData):
            scored |= inputs.predict(f"{question}_model")
    if "renewal" in scored:
        is_base_rate = cast("SubscriberModel", inputs.model("renewal_model")).is_base_rate
        scored["renewal"] = with_curves(scored["renewal"], inputs, inputs.as_of, is_base_rate)
    risk = subscriber_risk(inputs, inputs.as_of, scored)
    notes = []
    if (
        "renewal" not in scored
        and inputs["subscriber_snapshots"].filter("renews", day=inputs.as_of).head(1).collect().height
    ):
        notes.append("No renewal has been decided yet, so the risk of not renewing is empty.")
    if unknown := risk["p_leave_30d"].null_count():
        notes.append(f"{unknown:,} subscribers have no 30-day risk, as no outcome like theirs is known yet.")
    return Result({"subscriber_risk": risk}, notes=notes)


def _score_trials(inputs: Inputs) -> Result:
    from learnloop_ml.churn.outputs import trial_conversion

    return Result({"trial_conversion": trial_conversion(inputs, inputs.as_of, inputs.predict("trial_model"))})


STEPS: list[Fit | Step] = [
    _subscriber_fit("renewal", "Renewal risk", "The risk of not renewing when the paid time ends."),
    _subscriber_fit(
        "early_exit", "Early-exit risk", "The risk of leaving within 30 days, other than at a due renewal."
    ),
    _subscriber_fit("trial", "Trial conversion", "The chance that a trial becomes a subscription."),
    Fit(
        "new_learner_model",
        "New-learner churn",
        "The risk of no activity on days 8 to 14, and the learner's likely type.",
        ["new_learner_snapshots", "new_learner_labels"],
        _fit_new_learners,
        lambda fit: risk_charts(fit, "New-learner churn"),
        ["learner_types"],
        settings=["churn"],
        takes_own_features=True,
    ),
    Step(
        "score_subscribers",
        "Subscribers at risk",
        ["renewal_model", "early_exit_model", "subscriber_snapshots"],
        [SUBSCRIBER_RISK],
        _score_subscribers,
        [*OTHER_MODELS, "curve_renewals"],
        takes_own_features=True,
    ),
    Step(
        "score_trials",
        "Trials likely to convert",
        ["trial_model", "subscriber_snapshots"],
        [TRIAL_CONVERSION],
        _score_trials,
        OTHER_MODELS,
        takes_own_features=True,
    ),
    Step(
        "score_new_learners",
        "New learners at risk",
        ["new_learner_model", "new_learner_snapshots"],
        [NEW_LEARNER_RISK],
        lambda inputs: Result(inputs.predict("new_learner_model")),
        takes_own_features=True,
    ),
]
