"""Charts of the curves and of the shifts between cohorts."""

from collections.abc import Mapping

import plotly.graph_objects as go
import polars as pl

from learnloop.charts import (
    BASELINE_COLOUR,
    BASELINE_LINE,
    COLOURS,
    Chart,
    add_band,
    candidates_chart,
    error_bars,
    figure,
    label,
    shortened,
)
from learnloop.util.wording import words
from learnloop_ml.core.fit_result import FitResult

MOST_PLANS = 12
"""Charts show the busiest plans; the tables hold them all."""
PERIOD_TITLES = {"renewal": "renewals faced", "week": "weeks since the start"}


def fit_charts(report: FitResult) -> list[Chart]:
    charts = []
    if report.score(report.winner) is not None:
        charts.append(candidates_chart(report, "Forecast error of each retention model"))
    if (rows := report.tables.get("regressions")) is not None:
        charts.append(_regressions(rows.filter(plan=rows.sort("decisions", "plan")["plan"][-1])))
    return charts


def curve_charts(curves: pl.DataFrame) -> list[Chart]:
    sizes = curves.filter(cohort="all").group_by("plan").agg(pl.col("is_selected").any(), pl.col("at_risk").sum())
    plans = sizes.sort("is_selected", "at_risk", "plan", descending=True)["plan"][:MOST_PLANS]
    return [_curves([curves.filter(plan=plan, cohort="all") for plan in plans])]


def shift_charts(tables: Mapping[str, pl.DataFrame]) -> list[Chart]:
    if (rows := tables.get("cohort_changepoints")) is None:
        return []
    ranked = rows.sort("p_break", "plan", descending=True)
    charts = [
        _breaks(rows.filter(pl.col("plan").is_in(ranked["plan"].unique(maintain_order=True)[:MOST_PLANS].to_list())))
    ]
    for plan in ranked.filter(pl.col("p_break") > 0.5, parameter="churn")["plan"][:1]:
        charts.append(_cohort_churn(rows.filter(plan=plan, parameter="churn")))
    return charts


def _curves(plans: list[pl.DataFrame]) -> Chart:
    drawn, owners = figure(PERIOD_TITLES[plans[0]["unit"][0]], "still subscribed"), list[int]()
    for at, rows in enumerate(plans):
        _add_curves(drawn, rows)
        owners += [at] * (len(drawn.data) - len(owners))
    for trace, owner in zip(drawn.data, owners, strict=True):
        trace.visible = owner == 0
    buttons = [
        {
            "label": label(shortened(rows["plan"][0], 30)),
            "method": "update",
            "args": [
                {"visible": [owner == at for owner in owners]},
                {"xaxis.title.text": PERIOD_TITLES[rows["unit"][0]]},
            ],
        }
        for at, rows in enumerate(plans)
    ]
    drawn.update_layout(updatemenus=[{"buttons": buttons, "x": 1, "xanchor": "right", "y": 1, "bgcolor": "white"}])
    drawn.update_yaxes(tickformat=".0%", range=[0, 1.03])
    reading = (
        "Points are what happened on the plan in the menu. A solid line is the chosen model, and dotted ones lost."
    )
    return Chart("Retention curves, with their intervals", reading, drawn)


def _add_curves(drawn: go.Figure, rows: pl.DataFrame) -> None:
    for (name, is_selected), own in rows.group_by("model", "is_selected", maintain_order=True):
        period, survival, lower, upper = (own[each].to_list() for each in ("period", "survival", "lower", "upper"))
        if name == "kaplan_meier":
            bars = error_bars(own["survival"], own["lower"], own["upper"], width=0)
            marker = {"color": COLOURS[0], "size": 5}
            drawn.add_scatter(x=period, y=survival, name="observed", mode="markers", marker=marker, error_y=bars)
        elif is_selected:
            add_band(drawn, period, lower, upper, COLOURS[1])
            drawn.add_scatter(x=period, y=survival, name=words(name), mode="lines", line_color=COLOURS[1])
        else:
            line = {"color": BASELINE_COLOUR, "width": 1, "dash": "dot"}
            drawn.add_scatter(x=period, y=survival, name=words(name), mode="lines", line=line, showlegend=False)


def _regressions(rows: pl.DataFrame) -> Chart:
    drawn = figure("period", "still subscribed").update_layout(height=440)
    drawn.update_yaxes(tickformat=".0%", range=[-0.15, 1.1])
    names = rows["model"].unique(maintain_order=True).to_list()
    # The richest survival model that could be fitted, not the one that turned out best.
    for name, colour in zip([*names[:3], names[-1]], [*COLOURS[2:5], COLOURS[1]], strict=True):
        own = rows.filter(model=name)
        text = f"{words(name)}: R² {own['r_squared'][0]:.2f}, then {own['later_percent_error'][0]:.0f}% off"
        drawn.add_scatter(
            x=own["period"].to_list(), y=own["survival"].to_list(), name=text, mode="lines", line_color=colour
        )
    period, observed = own["period"].to_list(), own["observed"].to_list()
    drawn.add_scatter(x=period, y=observed, name="observed", mode="markers", marker_color=COLOURS[0], showlegend=False)
    drawn.add_vline(own.filter("is_fitted").height - 0.5, line=BASELINE_LINE)
    reading = "Every line was fitted to the points left of the dotted one; a high R² there need not carry to the right."
    return Chart(f"Regressions as forecasts of {rows['plan'][0]}", reading, drawn)


def _breaks(rows: pl.DataFrame) -> Chart:
    cohorts = rows["cohort"].unique().sort().to_list()
    groups = rows.sort("plan", "parameter").group_by("plan", "parameter", maintain_order=True)
    lines = {
        f"{label(shortened(plan, 16))}: {name}": dict(own.select("cohort", "p_break").rows())
        for (plan, name), own in groups
    }
    drawn = figure("month of sign-up").update_layout(height=130 + 22 * len(lines))
    drawn.add_heatmap(
        x=cohorts,
        y=list(lines),
        z=[[line.get(cohort) for cohort in cohorts] for line in lines.values()],
        colorscale="Oranges",
        zmin=0,
        zmax=1,
        ygap=2,
        colorbar={"tickformat": ".0%", "thickness": 10},
        hoverongaps=False,
        hovertemplate="%{y}, %{x}: %{z:.0%}<extra></extra>",
    )
    drawn.update_xaxes(type="date", tickformat="%b<br>'%y", hoverformat="%Y-%m", tickangle=0, showgrid=False)
    drawn.update_yaxes(autorange="reversed", showgrid=False)
    reading = (
        "A dark cell is a likely lasting change from that cohort on: in first-period churn, in the spread between "
        "subscribers, or in the shape of churn over time."
    )
    return Chart("Where cohorts changed", reading, drawn)


def _cohort_churn(rows: pl.DataFrame) -> Chart:
    drawn, cohorts = figure("month of sign-up", "log-odds of leaving"), rows["cohort"].to_list()
    add_band(drawn, cohorts, rows["lower"].to_list(), rows["upper"].to_list())
    drawn.add_scatter(x=cohorts, y=rows["effect"].to_list(), name="cohort", mode="markers", marker_color=COLOURS[0])
    line = {"color": COLOURS[1], "shape": "hvh"}
    drawn.add_scatter(x=cohorts, y=rows["regime"].to_list(), name="regime", mode="lines", line=line)
    reading = "Cohorts above zero leave sooner than the average one, once calendar effects are taken out."
    return Chart(f"Churn by cohort on {rows['plan'][0]}", reading, drawn)
