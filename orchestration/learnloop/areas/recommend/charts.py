"""How good the recommendations are, and why one learner got theirs."""

from dataclasses import replace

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

GROUP_COLOURS = dict(zip(["popularity", "content", "collaborative"], COLOURS, strict=False))
TITLE_WIDTH = 22
CANDIDATES_SHOWN = 12


def fit_charts(report: FitResult) -> list[Chart]:
    if report.baseline is None:
        return []
    ranked = sorted(report.candidates, key=lambda each: -each.metrics[report.metric])
    shown = [each for place, each in enumerate(ranked) if place < CANDIDATES_SHOWN or each.name == report.baseline]
    charts = [
        _lift(report.tables["lift"], report.baseline),
        candidates_chart(replace(report, candidates=shown), "The best scorers and blends"),
        _ablation(report.tables["ablation"]),
    ]
    has_both = {"ndcg_cold", "ndcg_warm"} <= report.candidate(report.winner).metrics.keys()
    return [*charts, _cold_and_warm(report, report.baseline)] if has_both else charts


def _lift(lift: pl.DataFrame, baseline: str) -> Chart:
    drawn = figure("recommendations per learner", "times the best popularity scorer").update_xaxes(dtick=1)
    drawn.add_hline(y=1, line=BASELINE_LINE)
    # Precision is the consumed count over the length of the list, so their lifts are equal.
    lines = {"ndcg": "NDCG", "recall": "recall", "precision": "precision, consumed"}
    for (metric, name), colour in zip(lines.items(), COLOURS, strict=False):
        rows = lift.filter(metric=metric).to_dict(as_series=False)
        if metric == "ndcg" and None not in rows["upper"]:
            add_band(drawn, rows["recommendations"], rows["lower"], rows["upper"], colour)
        drawn.add_scatter(x=rows["recommendations"], y=rows["lift"], name=name, line_color=colour)
    return Chart(
        "Lift over popularity",
        f"Above the dotted line, the published lists beat “{words(baseline)}” on held-out days; the band is the 95% "
        "interval of NDCG.",
        drawn,
    )


def _ablation(ablation: pl.DataFrame) -> Chart:
    drawn = figure("NDCG lost without the group").update_layout(height=220)
    drawn.add_bar(
        x=ablation["ndcg_lost"].to_list(),
        y=ablation["group"].to_list(),
        orientation="h",
        marker_color=[GROUP_COLOURS[group] for group in ablation["group"]],
        error_x=error_bars(ablation["ndcg_lost"], ablation["lower"], ablation["upper"]),
    )
    return Chart(
        "What each group of scorers adds",
        "A blend was rebuilt without each group; where the 95% interval spans zero, the other two stand in for it.",
        drawn,
    )


def _cold_and_warm(report: FitResult, baseline: str) -> Chart:
    drawn = figure(y_title="NDCG at 10").update_layout(height=280, showlegend=True)
    for name, colour in {baseline: BASELINE_COLOUR, report.winner: COLOURS[1]}.items():
        scores = [report.candidate(name).metrics[f"ndcg_{kind}"] for kind in ("cold", "warm")]
        drawn.add_bar(
            x=["no launch yet", "with launches"],
            y=scores,
            name=words(name),
            marker_color=colour,
            texttemplate="%{y:.3f}",
        )
    return Chart(
        "New and returning learners", "Taller is better; with no launch to go on, a list rests on popularity.", drawn
    )


def explanation_charts(recommendations: pl.DataFrame, content: pl.LazyFrame) -> list[Chart]:
    """Both pictures for one unnamed learner, whose list draws on the groups most evenly."""
    sample = recommendations.head(20_000)
    evenness = sample.group_by("learner_id", maintain_order=True).agg(
        evenness=pl.sum_horizontal(pl.col(group).sum().sqrt() for group in GROUP_COLOURS)
    )
    rows = sample.filter(learner_id=evenness["learner_id"][evenness["evenness"].arg_max() or 0]).join(
        content.select("content_id", title=pl.coalesce("title", "content_id")).collect(),
        on="content_id",
        maintain_order="left",
    )
    personal = max(["content", "collaborative"], key=lambda group: rows[group].sum())
    return [strength_chart(rows), rank_chart(rows, personal if rows[personal].sum() else "popularity")]


def _list_figure(rows: pl.DataFrame, x_title: str) -> tuple[go.Figure, dict[str, list[str]]]:
    drawn = figure(x_title).update_yaxes(autorange="reversed", type="category")
    return drawn.update_layout(height=130 + 26 * rows.height), {
        "y": [
            label(f"{rank}. {shortened(title, TITLE_WIDTH)}")
            for rank, title in rows.select("rank", "title").iter_rows()
        ],
        "hovertext": [f"{label(title)}<br>{label(why)}" for title, why in rows.select("title", "reason").iter_rows()],
    }


def strength_chart(rows: pl.DataFrame) -> Chart:
    """`rows` is one learner's recommendations, with a `title` column."""
    drawn, items = _list_figure(rows, "strength")
    for group, colour in GROUP_COLOURS.items():
        drawn.add_bar(x=rows[group].to_list(), orientation="h", name=group, marker_color=colour, **items)
    return Chart(
        "Why one learner got this list",
        "Each part of a bar is the item's strength in one group, where 1 means that all its scorers put it first.",
        drawn.update_layout(barmode="stack", legend={"traceorder": "normal", "x": 1, "xanchor": "right"}),
    )


def rank_chart(rows: pl.DataFrame, group: str) -> Chart:
    rows = rows.sort(f"{group}_rank", "rank", nulls_last=True)
    drawn, items = _list_figure(rows, f"{group} rank")
    ranks = rows[f"{group}_rank"].to_list()
    marker = {"color": GROUP_COLOURS[group], "size": 20}
    drawn.add_scatter(x=ranks, text=ranks, mode="markers+text", marker=marker, textfont_color="white", **items)
    return Chart(
        f"The same list, ranked by the {group} scorers",
        "Each dot is the item's place among this learner's candidates in that group alone, where 1 is best.",
        drawn.update_xaxes(showticklabels=False, zeroline=False),
    )
