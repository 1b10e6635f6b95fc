"""The fits and steps of the area `segments`."""

from typing import cast

from learnloop.areas.segments.charts import fit_charts, type_charts
from learnloop.areas.segments.tables import TABLES
from learnloop.steps import Fit, Inputs, Result, Step
from learnloop_ml.core.fit_result import FitResult

READS = ["new_learner_days", "new_learner_labels", "new_learner_outcomes"]


def _fit(inputs: Inputs) -> FitResult:
    from learnloop_ml.segments.learner_types import TypeModel, fit_types

    previous = cast(TypeModel | None, inputs.previous_model())
    return fit_types(inputs, inputs.settings.segments, inputs.settings.seed, previous)


def _assign(inputs: Inputs) -> Result:
    tables = inputs.predict("type_model")
    return Result(tables, charts=type_charts(tables["type_summary"], tables["type_moves"]))


STEPS: list[Fit | Step] = [
    Fit(
        "type_model",
        "Learner types",
        "Clusters new learners by the shape of their first 14 days.",
        READS,
        _fit,
        fit_charts,
        settings=["segments"],
    ),
    Step(
        "assign_types",
        "Each learner's type",
        ["type_model", *READS],
        TABLES,
        _assign,
    ),
]
