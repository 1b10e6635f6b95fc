"""The fits and steps of the area `retention`."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import polars as pl

from learnloop.areas.retention import charts
from learnloop.steps import Fit, Inputs, Result, Step, Table
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import FitResult

if TYPE_CHECKING:
    from learnloop_ml.retention.model import RetentionModel

MODEL = "retention_model"
FIT_GRAIN, CURVE_GRAIN = ["plan", "cohort", "model"], ["plan", "cohort", "model", "period"]
SURVIVAL = ["survival", "lower", "upper"]
NEEDS_A_CURVE = "it needs a renewing plan on which someone has renewed and someone has left"
NEEDS = {
    "cohort_changepoints": "it needs a plan with a curve and two cohorts",
    "calendar_effects": "it needs a plan with a curve and two cohorts",
    "retention_effects": "it needs a covariate (trial usage, age or promotion) that improves a plan's forecast",
    "subscriber_forecast": NEEDS_A_CURVE,
    "plan_forecast": NEEDS_A_CURVE,
}


def fit(inputs: Inputs) -> FitResult:
    from learnloop_ml.retention.training import fit_retention

    return fit_retention(inputs, inputs.settings.retention)


def in_service(inputs: Inputs) -> "RetentionModel":
    """A new discount rate, margin or interval needs no new fit."""
    return replace(cast("RetentionModel", inputs.model(MODEL)), settings=inputs.settings.retention)


def fit_cohorts(inputs: Inputs) -> Result:
    from learnloop_ml.retention.cohorts import curve_tables

    fits, curves = curve_tables(in_service(inputs), inputs, inputs.cohorts)
    return Result({"cohort_retention_fits": fits, "cohort_retention_curves": curves})


def assemble_curves(inputs: Inputs) -> Result:
    from learnloop_ml.retention.cohorts import curve_tables

    fits, curves = curve_tables(in_service(inputs), inputs, None)
    if fits.is_empty():
        raise NotEnoughData("it needs a renewal whose grace period has passed, or a whole week of a fixed term")
    fits = pl.concat([fits, inputs["cohort_retention_fits"].collect()])
    curves = pl.concat([curves, inputs["cohort_retention_curves"].collect()])
    return Result({"retention_fits": fits, "retention_curves": curves}, charts=charts.curve_charts(curves))


def find_shifts(inputs: Inputs) -> Result:
    from learnloop_ml.retention.findings import findings

    tables = findings(in_service(inputs), inputs)
    return Result(tables, _absent(FINDINGS, tables), charts=charts.shift_charts(tables))


def forecast(inputs: Inputs) -> Result:
    from learnloop_ml.retention.model import borrowing_notes

    tables = in_service(inputs).predict(inputs, inputs.as_of)
    outlook = charts.outlook_charts(inputs["subscriber_ledger"].collect(), tables)
    metrics = {"subscribers": float(tables["subscriber_value"].height)}
    return Result(tables, _absent(OUTLOOK, tables), metrics, borrowing_notes(tables), outlook)


def snapshots(inputs: Inputs) -> Result:
    from learnloop_ml.retention.snapshots import snapshot_hazards

    return Result({"retention_snapshots": snapshot_hazards(inputs["subscriber_clocks"], inputs["retention_counts"])})


def _absent(declared: list[Table], tables: dict[str, pl.DataFrame]) -> dict[str, str]:
    return {table.name: NEEDS[table.name] for table in declared if table.name not in tables}


FINDINGS = [
    Table(
        "cohort_changepoints",
        "The probability that each parameter of a plan's curve breaks at each cohort.",
        ["plan", "parameter", "cohort"],
        ["p_break"],
    ),
    Table("calendar_effects", "What each month added to all cohorts' log-odds of leaving.", ["plan", "month"]),
    Table("retention_effects", "What each covariate adds to the log-odds of leaving.", ["plan", "covariate"]),
]
OUTLOOK = [
    Table("subscriber_forecast", "Today's subscribers and their revenue over the next 12 months.", ["month"]),
    Table("plan_forecast", "The 12-month forecast for each plan.", ["plan", "month"]),
    Table("subscriber_value", "Each subscriber's residual and lifetime value.", ["learner_id"]),
    Table("cohort_value", "Each cohort's earned, residual and lifetime value.", ["cohort"]),
]

STEPS: list[Fit | Step] = [
    Fit(
        MODEL,
        "Retention curves",
        "Four survival models per plan, chosen by held-out forecast error, with cohort and calendar shifts.",
        reads=["retention_counts", "renewal_signals", "plan_moves", "term_traits", "subscriber_clocks"],
        run=fit,
        charts=charts.fit_charts,
        settings=["retention"],
        ignores=["retention.discount_rate", "retention.margin", "retention.interval"],
    ),
    Step(
        "fit_cohort_retention",
        "Retention curves per cohort",
        reads=[MODEL, "retention_counts", "term_traits"],
        writes=[
            Table("cohort_retention_fits", "Each cohort's fits, borrowing from the rest.", FIT_GRAIN, is_output=False),
            Table("cohort_retention_curves", "Each cohort's curves.", CURVE_GRAIN, SURVIVAL, is_output=False),
        ],
        run=fit_cohorts,
        by_cohort=True,
        settings=["retention"],
    ),
    Step(
        "assemble_retention_curves",
        "Retention curves of all cohorts",
        reads=[MODEL, "retention_counts", "term_traits", "cohort_retention_fits", "cohort_retention_curves"],
        writes=[
            Table("retention_fits", "Each model's parameters and measures of fit, per plan and cohort.", FIT_GRAIN),
            Table("retention_curves", "Survival by period, with its interval.", CURVE_GRAIN, SURVIVAL),
        ],
        run=assemble_curves,
        settings=["retention"],
    ),
    Step(
        "find_cohort_shifts",
        "Shifts between cohorts",
        [MODEL, "term_traits"],
        FINDINGS,
        find_shifts,
        settings=["retention"],
    ),
    Step(
        "forecast_subscribers",
        "Subscribers, forecast and value",
        reads=[MODEL, "subscriber_clocks", "term_traits", "subscriber_ledger"],
        writes=OUTLOOK,
        run=forecast,
        settings=["retention"],
    ),
    Step(
        "snapshot_retention",
        "The retention curve as a feature",
        reads=["subscriber_clocks", "retention_counts"],
        writes=[
            Table(
                "retention_snapshots",
                "The curve's chance of leaving at the next opportunity, as known on each snapshot day.",
                ["learner_id", "day"],
                ["curve_hazard"],
                is_output=False,
            )
        ],
        run=snapshots,
    ),
]
