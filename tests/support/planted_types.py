"""New learners drawn from known types, for tests and benchmarks."""

from datetime import date, timedelta

import numpy as np
import polars as pl

FIRST_SIGN_UP = date(2024, 1, 1)
SIGN_UP_DAYS = 100
AS_OF = FIRST_SIGN_UP + timedelta(SIGN_UP_DAYS + 28)

_DAY = np.arange(14)
# Each type has a daily rate of events, and a taste for the even and the odd series.
TYPES = {
    "steady": (np.full(14, 4.0), (1, 1)),
    "specialist": (np.full(14, 4.0), (1, 0.01)),
    "fading": (6 * np.exp(-_DAY / 1.5), (1, 1)),
    "late": (np.where(_DAY < 7, 0.1, 4), (1, 1)),
    "absent": (np.full(14, 0.002), (1, 1)),
}


def draw_series(learners: int, series: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Each learner's type, and Poisson counts by (series, learner, day) around a pace of the learner's own."""
    rng = np.random.default_rng(seed)
    types, pace = rng.integers(len(TYPES), size=learners), rng.lognormal(0, 0.25, (learners, 1))
    rates, tastes = (np.array(part)[types] for part in zip(*TYPES.values(), strict=True))
    counts = np.empty((series, learners, 14), np.float32)
    for number in range(series):
        counts[number] = rng.poisson(rates * pace * tastes[:, [number % 2]])
    return types, counts


def as_tables(counts: np.ndarray) -> dict[str, pl.LazyFrame]:
    """The feature tables that the segments and new-learner models read."""
    series, learners, _ = counts.shape
    is_active = counts.any(axis=0)
    labels = pl.select(
        learner_id=pl.int_range(learners).cast(pl.String).str.zfill(7),
        signed_up_on=pl.lit(FIRST_SIGN_UP) + pl.duration(days=pl.int_range(learners) * SIGN_UP_DAYS // learners),
        has_churned=~is_active[:, 7:].any(axis=1),
    )
    learner, day = np.nonzero(is_active)
    values = {"active": np.ones(len(day), np.float32)}
    values |= {f"measure_{number}": counts[number][learner, day] for number in range(series)}
    days = pl.LazyFrame({"learner_id": labels["learner_id"].gather(learner), "day_number": day + 1, **values})
    snapshots = (
        labels.lazy()
        .join(pl.LazyFrame({"day_number": range(1, 8)}), how="cross")
        .join(days, ["learner_id", "day_number"], "left")
        .sort("learner_id", "day_number")
        .select(
            "learner_id",
            pl.col(*values).fill_null(0).name.suffix("_last_day"),
            pl.col(*values).fill_null(0).cum_sum().over("learner_id").name.suffix("_total"),
            day=pl.col("signed_up_on") + pl.duration(days="day_number"),
            days_observed="day_number",
        )
    )
    return {"new_learner_labels": labels.lazy(), "new_learner_days": days, "new_learner_snapshots": snapshots}
