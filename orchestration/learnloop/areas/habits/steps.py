"""The fits and steps of the area `habits`."""

from typing import TYPE_CHECKING, cast

from learnloop.areas.habits import charts, study_charts
from learnloop.areas.habits.tables import HABIT_STATE, OUTPUTS, STUDY
from learnloop.steps import Fit, Inputs, Result, Step, Table
from learnloop_ml.core.errors import if_supported
from learnloop_ml.core.fit_result import FitResult

if TYPE_CHECKING:
    from learnloop_ml.habits.choice import ChoiceEquation
    from learnloop_ml.habits.usage import UsageModel

USAGE_TABLES = ["learners", "habit_days", "learner_snapshots", "choice_occasions"]
CHOICE_TABLES = ["learners", "choice_occasions", "daily_offers", "choice_states"]
NOT_FITTED = ["habits.price_changes", "habits.extra_trial_days", "habits.study_*"]


def describe(inputs: Inputs) -> Result:
    from learnloop_ml.habits.study import study_table

    study = study_table(inputs)
    return Result({"habit_study": study}, metrics=dict(study.rows()), charts=study_charts.charts(inputs))


def fit_usage(inputs: Inputs) -> FitResult:
    from learnloop_ml.habits import usage_fit

    settings = inputs.settings
    return usage_fit.fit_usage(
        inputs, inputs.as_of, settings.habits, settings.features.stock_half_life_days, settings.seed
    )


def follow_learners(inputs: Inputs) -> Result:
    tables, reason = inputs.predict("habit_model"), "it needs enough activity in the earlier part of the log"
    return Result(tables, {name: reason for name in ("habit_snapshots", "choice_states") if name not in tables})


def fit_choice(inputs: Inputs) -> FitResult:
    from learnloop_ml.habits import choice_fit

    return choice_fit.fit_choice(inputs, inputs.as_of, inputs.settings.habits, inputs.settings.seed)


def publish(inputs: Inputs) -> Result:
    from learnloop_ml.habits.outputs import habit_tables
    from learnloop_ml.habits.what_if import what_ifs

    choice = cast("ChoiceEquation | None", if_supported(inputs.model, "plan_choice_model"))
    # With neither model, the step is skipped for the reason that the first one gave.
    usage = cast(
        "UsageModel | None", if_supported(inputs.model, "habit_model") if choice else inputs.model("habit_model")
    )
    tables = habit_tables(usage, choice, inputs, inputs.as_of)
    scenarios = what_ifs(choice, inputs, inputs.as_of, inputs.settings.habits, inputs.settings.seed)
    if scenarios.table.is_empty():
        reason = "it needs `offers` whose prices have varied, or trials of different lengths side by side"
        return Result(tables, {"habit_what_ifs": reason}, notes=scenarios.notes)
    drawn = [charts.what_if_chart(scenarios.table)]
    return Result(tables | {"habit_what_ifs": scenarios.table}, notes=scenarios.notes, charts=drawn)


STEPS: list[Fit | Step] = [
    Fit(
        "habit_model",
        "Daily sessions",
        "What makes a learner come on a given day, and play once there: habit, the calendar, or who they are.",
        USAGE_TABLES,
        fit_usage,
        charts.usage_charts,
        settings=["habits", "features.stock_half_life_days"],
        ignores=NOT_FITTED,
    ),
    Step(
        "habit_states",
        "Each learner's habit over time",
        [*USAGE_TABLES, "habit_model"],
        [
            Table("usage_habits", "Each learner's habit today.", ["learner_id"], is_output=False, columns=HABIT_STATE),
            Table(
                "habit_snapshots",
                "The habit state of each snapshot.",
                ["learner_id", "day"],
                is_output=False,
                columns=HABIT_STATE,
            ),
            Table(
                "choice_states",
                "The learner effect at each choice.",
                ["learner_id", "day"],
                is_output=False,
                columns=HABIT_STATE,
            ),
        ],
        follow_learners,
    ),
    Fit(
        "plan_choice_model",
        "Choice of plan",
        "Which plan a learner takes, if any, given their usage, the prices and their current plan.",
        CHOICE_TABLES,
        fit_choice,
        charts.choice_charts,
        settings=["habits"],
        ignores=NOT_FITTED,
    ),
    Step(
        "habit_outputs",
        "Habit curves and what-ifs",
        [*CHOICE_TABLES, "trial_summaries", "usage_habits", "habit_model", "plan_choice_model"],
        OUTPUTS,
        publish,
        optional_reads=["subscriber_risk", "trial_conversion", "reengagement"],
        settings=["habits"],
    ),
    Step(
        "usage_study",
        "Trials and attendance",
        ["study_learners", *study_charts.CHARTS],
        [STUDY],
        describe,
    ),
]
