"""The fits and steps of the area `retention`."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import polars as pl

from learnloop.areas.retention import charts
from learnloop.areas.retention.tables import (
    BUSINESS,
    BY_ATTRIBUTE,
    BY_COURSE,
    COHORT_CURVES,
    CURVES,
    FINDINGS,
    OUTLOOK,
    SNAPSHOTS,
)
from learnloop.steps import Fit, Inputs, Result, Step, Table
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import FitResult

if TYPE_CHECKING:
    from learnloop_ml.retention.model import RetentionModel

MODEL = "retention_model"
NEEDS = {
    "cohort_changepoints": "it needs a plan with a curve and two cohorts",
    "calendar_effects": "it needs a plan with a curve and two cohorts",
    "retention_effects": "it needs a covariate (trial usage, age or promotion) that improves a plan's forecast",
    "price_break_even": "it needs a subscriber on a renewing plan with a price",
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
    from learnloop_ml.retention.pricing import break_even

    model = in_service(inputs)
    risks = None
    if "subscriber_risk" in inputs:
        risks = inputs["subscriber_risk"].select("learner_id", "p_not_renew", "p_leave_30d").collect()
    tables = model.predict(inputs, inputs.as_of, risks)
    if (prices := break_even(tables["subscriber_value"], model.settings.margin)).height:
        tables["price_break_even"] = prices
    ledger = inputs["subscriber_ledger"].collect()
    return Result(
        tables,
        _absent(OUTLOOK, tables),
        metrics={"subscribers": float(tables["subscriber_value"].height)},
        notes=[*model.assumption_notes(inputs, tables), *_first_month_notes(ledger)],
    )


def forecast_whole_business(inputs: Inputs) -> Result:
    from learnloop_ml.retention.business import forecast_business

    counts, existing = inputs["arrival_counts"].collect(), inputs["subscriber_forecast"].collect()
    return Result(forecast_business(in_service(inputs), counts, existing, inputs.as_of))


def compare_attributes(inputs: Inputs) -> Result:
    from learnloop_ml.retention.attributes import by_attribute

    return Result({BY_ATTRIBUTE.name: by_attribute(in_service(inputs), inputs["learner_outcomes"].collect())})


def compare_courses(inputs: Inputs) -> Result:
    from learnloop_ml.retention.courses import course_associations

    level = inputs.settings.retention.interval
    return Result({BY_COURSE.name: course_associations(inputs["learner_outcomes"].collect(), level)})


def snapshots(inputs: Inputs) -> Result:
    from learnloop_ml.retention.snapshots import snapshot_hazards

    return Result({"retention_snapshots": snapshot_hazards(inputs["subscriber_clocks"], inputs["retention_counts"])})


def _first_month_notes(ledger: pl.DataFrame) -> list[str]:
    """A launch and an export that begins mid-subscription look alike, and only the user knows which it was."""
    new = ledger["new"].to_list()
    if len(new) < 4 or ledger["opening"][0] or not ledger["recurring_revenue"][0] or new[0] < 3 * max(*new[1:4], 5):
        return []
    return [
        f"{new[0]:,} subscribers count as new in the first month, far more than in the next three. "
        "If they had subscribed before the export begins, set features.contracts_from to its first day."
    ]


def _absent(declared: list[Table], tables: dict[str, pl.DataFrame]) -> dict[str, str]:
    return {table.name: NEEDS[table.name] for table in declared if table.name not in tables}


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
        writes=COHORT_CURVES,
        run=fit_cohorts,
        by_cohort=True,
        settings=["retention"],
    ),
    Step(
        "assemble_retention_curves",
        "Retention curves of all cohorts",
        reads=[MODEL, "retention_counts", "term_traits", "cohort_retention_fits", "cohort_retention_curves"],
        writes=CURVES,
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
        "renew_by_curves",
        "Next renewals by the curves alone",
        reads=[MODEL, "subscriber_clocks", "term_traits"],
        writes=[
            Table(
                "curve_renewals",
                "Each subscriber's next renewal by the curves alone, for where the risk model knows too little.",
                ["learner_id"],
                ["p_renew"],
                is_output=False,
                columns={
                    "p_renew": "The probability of renewing.",
                    "is_assumed": "Its plan has never faced a renewal.",
                },
            )
        ],
        run=lambda inputs: Result({"curve_renewals": in_service(inputs).next_renewals(inputs, inputs.as_of)}),
        settings=["retention"],
    ),
    Step(
        "forecast_subscribers",
        "Subscribers, forecast and value",
        reads=[MODEL, "subscriber_clocks", "term_traits", "subscriber_ledger"],
        writes=OUTLOOK,
        run=forecast,
        optional_reads=["subscriber_risk"],
        settings=["retention"],
    ),
    Step(
        "forecast_business",
        "Forecast of the whole business",
        reads=[MODEL, "arrival_counts", "subscriber_forecast"],
        writes=BUSINESS,
        run=forecast_whole_business,
        settings=["retention"],
    ),
    Step(
        "compare_attributes",
        "Retention by attribute",
        reads=[MODEL, "learner_outcomes"],
        writes=[BY_ATTRIBUTE],
        run=compare_attributes,
        settings=["retention"],
    ),
    Step(
        "compare_courses",
        "Courses that go with staying",
        reads=["learner_outcomes"],
        writes=[BY_COURSE],
        run=compare_courses,
        settings=["retention.interval"],
    ),
    Step(
        "snapshot_retention",
        "The retention curve as a feature",
        reads=["subscriber_clocks", "retention_counts"],
        writes=[SNAPSHOTS],
        run=snapshots,
    ),
]
