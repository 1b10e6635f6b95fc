"""Whether choosing a family for each plan forecasts better than one constant rate."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from learnloop_ml.core.evidence import Evidence, weigh_evidence
from learnloop_ml.core.metrics import log_losses
from learnloop_ml.retention.families import FAMILIES, GEOMETRIC
from learnloop_ml.retention.selection import Backtest

CHOSEN = "chosen"


def forecast_evidence(plans: Sequence[Sequence[Backtest]], is_baseline: bool) -> Evidence:
    """Judge the decisions after each plan's first origin. Each half of those days picks the other's family."""
    parts = []
    for first, *_ in plans:
        counts = first.held_out
        sides = [
            counts.select("known_on", label=True, repeats="leavers"),
            counts.select("known_on", label=False, repeats=pl.col("at_risk") - pl.col("leavers")),
        ]
        rows = pl.concat(sides, how="vertical_relaxed")
        losses = {name: log_losses(rows["label"], np.tile(first.curve(name).hazard(counts), 2)) for name in FAMILIES}
        known = rows["known_on"].to_physical().to_numpy()
        is_later, repeats, chosen = known > np.median(known), rows["repeats"].to_numpy(), losses[GEOMETRIC.name].copy()
        for half in (is_later, ~is_later):
            totals = {name: repeats[~half] @ each[~half] for name, each in losses.items()}
            chosen[half] = losses[min(totals, key=totals.__getitem__)][half]
        parts.append(rows.with_columns(chosen=chosen, baseline=losses[GEOMETRIC.name]))
    rows = pl.concat(parts).filter(pl.col("repeats") > 0)
    return weigh_evidence(
        {name: rows[name].to_numpy() for name in (CHOSEN, "baseline")},
        winner="baseline" if is_baseline else CHOSEN,
        baseline="baseline",
        days=rows["known_on"],
        labels=rows["label"],
        repeats=rows["repeats"],
        choose=lambda _: CHOSEN,
    )
