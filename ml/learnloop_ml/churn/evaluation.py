"""The one evaluator that every candidate faces."""

import numpy as np
import polars as pl

from learnloop_ml.core.metrics import probability_metrics

HELD_OUT_SHARE = 0.25


def split_in_time(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Earlier and later rows. An outcome plays out from `opens_on` to `closes_on`, and none lies on both sides."""
    cut = rows["opens_on"].sort()[int(len(rows) * (1 - HELD_OUT_SHARE))]
    return rows.filter(pl.col("closes_on") < cut), rows.filter(pl.min_horizontal("opens_on", "closes_on") >= cut)


def top_tenth_precision(happened: np.ndarray, chances: np.ndarray) -> float:
    """Those who tie at the edge share the places left, so the order of the rows does not matter."""
    places = max(len(chances) // 10, 1)
    edge = np.sort(chances)[-places]
    above = chances > edge
    return float((happened[above].sum() + (places - above.sum()) * happened[chances == edge].mean()) / places)


def risk_metrics(happened: np.ndarray, chances: np.ndarray) -> dict[str, float]:
    """`precision` and `recall` are for flagging all whose chance is a half or more."""
    metrics, flagged = probability_metrics(happened, chances), chances >= 0.5
    if flagged.any():
        metrics["precision"] = float(happened[flagged].mean())
    if happened.any():
        metrics["recall"] = float(flagged[happened].mean())
        metrics["top_tenth_precision"] = top_tenth_precision(happened, chances)
        metrics["top_tenth_lift"] = metrics["top_tenth_precision"] / float(happened.mean())
    return metrics
