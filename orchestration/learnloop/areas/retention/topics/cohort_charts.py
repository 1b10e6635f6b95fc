"""The cohorts of each plan, in shares of learners."""

import plotly.graph_objects as go
import polars as pl

from learnloop.charts import COLOURS, Chart, add_band, figure
from learnloop.findings import FEWEST_LEARNERS
from learnloop.findings.comparing import with_share
from learnloop.findings.drawing import HEIGHT, MOST_IN_MENU, by_month, share_line, with_menu

PERIOD_TITLES = {"renewal": "renewals faced", "week": "weeks since the start"}
COHORTS_SHOWN, PERIODS_SHOWN = 18, 12
FIRST_WEEKS = 4
# The lightest is still plainly blue, so that a low share does not look like an empty cell.
BLUES = [[0, "#dcebfb"], [1, "#5b9be0"]]
GREY = [[0, "#d6d6d6"], [1, "#d6d6d6"]]


def cohort_charts(cells: pl.DataFrame, curves: pl.DataFrame) -> list[Chart]:
    """`cells` has `at_risk` and `leavers` by plan, unit, cohort and period. Each chart has a menu of the plans."""
    sizes = cells.group_by("plan").agg(pl.col("at_risk").sum()).sort("at_risk", "plan", descending=True)
    early, maps, fitted = {}, {}, {}
    for plan in sizes["plan"].head(MOST_IN_MENU):
        own = _with_survival(cells.filter(plan=plan))
        if len(starts := _early_losses(own)) > 1:
            is_weekly = own["unit"][0] == "week"
            y_title = f"left in the first {FIRST_WEEKS} weeks" if is_weekly else "left at the first renewal"
            early[plan] = by_month(share_line(starts, "month", "month of sign-up", y_title), len(starts))
        if own["cohort"].n_unique() > 1:
            maps[plan] = _map(own)
        if len(pooled := curves.filter(plan=plan, cohort="all")):
            fitted[plan] = _curve(pooled)
    kinds = [
        ("Early losses by cohort", "For the plan in the menu, lower is better. The shade is the 95% interval.", early),
        (
            "Per cent of each cohort who remain",
            "Compare down a column. A grey cell has too few learners to tell, and none has reached a blank one.",
            maps,
        ),
        (
            "How long they stay",
            "Dots are what happened to all cohorts together. A line is the forecast, with its likely range shaded.",
            fitted,
        ),
    ]
    return [Chart(title, reading, with_menu(figures)) for title, reading, figures in kinds if figures]


def _with_survival(cells: pl.DataFrame) -> pl.DataFrame:
    staying = 1 - pl.col("leavers") / pl.col("at_risk")
    return cells.sort("cohort", "period").with_columns(survival=staying.cum_prod().over("cohort"))


def _early_losses(cells: pl.DataFrame) -> pl.DataFrame:
    last = FIRST_WEEKS if cells["unit"][0] == "week" else 1
    starts = (
        cells.with_columns(learners=pl.col("at_risk").first().over("cohort"))
        .filter(pl.col("learners") >= FEWEST_LEARNERS, period=last)
        .with_columns(left=(1 - pl.col("survival")) * pl.col("learners"), month=pl.col("cohort").str.to_date("%Y-%m"))
    )
    return with_share(starts.tail(2 * COHORTS_SHOWN), "left", "learners")


def _map(cells: pl.DataFrame) -> go.Figure:
    drawn = figure(PERIOD_TITLES[cells["unit"][0]], "month of sign-up")
    cohorts = cells["cohort"].unique().sort().tail(COHORTS_SHOWN).to_list()
    cells = cells.filter(pl.col("cohort").is_in(cohorts), pl.col("period") <= PERIODS_SHOWN)
    periods = cells["period"].unique().sort().to_list()
    is_known = pl.col("at_risk") >= FEWEST_LEARNERS
    known = {"colorscale": BLUES, "texttemplate": "%{z}", "hovertemplate": "%{y}, after %{x}: %{z}%<extra></extra>"}
    for rows, style in [
        (cells.filter(is_known), known),
        (cells.remove(is_known), {"colorscale": GREY, "hoverinfo": "skip"}),
    ]:
        shares = {
            (cohort, period): share for cohort, period, share in rows.select("cohort", "period", "survival").rows()
        }
        z = [[round(100 * shares[row, at]) if (row, at) in shares else None for at in periods] for row in cohorts]
        if shares:
            drawn.add_heatmap(x=periods, y=cohorts, z=z, zmin=0, zmax=100, xgap=1, ygap=1, showscale=False, **style)
    drawn.update_traces(hoverongaps=False, textfont={"size": 10, "color": "#10243d"})
    drawn.update_yaxes(type="category", autorange="reversed", showgrid=False, tickfont_size=11)
    drawn.update_xaxes(showgrid=False, dtick=1, tickangle=0, zeroline=False)
    return drawn.update_layout(height=max(HEIGHT, 120 + 16 * len(cohorts)))


def _curve(curves: pl.DataFrame) -> go.Figure:
    observed = curves.filter(model="kaplan_meier").sort("period")
    chosen = curves.filter("is_selected", pl.col("model") != "kaplan_meier", pl.col("period") <= len(observed) + 12)
    drawn = figure(PERIOD_TITLES[curves["unit"][0]], "still here").update_layout(showlegend=False, height=HEIGHT + 40)
    periods, shares, lower, upper = (chosen[each].to_list() for each in ("period", "survival", "lower", "upper"))
    add_band(drawn, periods, lower, upper)
    drawn.add_scatter(x=periods, y=shares, mode="lines", name="forecast", line_color=COLOURS[0])
    dots = {"x": observed["period"].to_list(), "y": observed["survival"].to_list()}
    drawn.add_scatter(**dots, mode="markers", name="observed", marker_color=COLOURS[1])
    return drawn.update_yaxes(tickformat=".0%", range=[0, 1.03])
