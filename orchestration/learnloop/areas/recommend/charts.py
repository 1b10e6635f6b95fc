"""How good the recommendations are."""

from dataclasses import replace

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
)
from learnloop.util.wording import words
from learnloop_ml.core.fit_result import FitResult

GROUP_COLOURS = dict(zip(["popularity", "content", "collaborative"], COLOURS, strict=False))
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
