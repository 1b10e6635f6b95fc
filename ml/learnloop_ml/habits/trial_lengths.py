"""What a longer trial brings, from learners who signed up in the same week and were given different lengths.

No model of one length can say this: it cannot tell whether buyers act on the use that they have had in all, or on their
use of late.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from learnloop_ml.core.errors import NotEnoughData

FEWEST_LEARNERS, FEWEST_BUYERS = 100, 10
UNLIKE_IN_STANDARD_ERRORS = 4
EXPERIMENT = "To find out, give some new learners a longer trial at random, and list them in `assignments`."


def longer_trials(trials: pl.DataFrame, extra_days: Sequence[int]) -> Iterator[tuple[int, str, float, float]]:
    """For each number of extra days within the lengths tried: the measure, and its log ratio with a standard error.

    `trials` has `starts_on`, `length_days`, `active_days_week_1`, and the measures `purchases` and `revenue`.
    """
    counts = trials.group_by("length_days").len().sort("length_days")
    # In an even split between two lengths, either may happen to be the commoner.
    usual = counts.filter(pl.col("len") >= pl.col("len").max() / 2)["length_days"][0]
    lengths = counts.filter(pl.col("len") >= FEWEST_LEARNERS)["length_days"]
    pairs = {length - usual: _side_by_side(trials, usual, length) for length in lengths if length > usual}
    pairs = {extra: pair for extra, pair in pairs.items() if _is_large(pair)}
    if not pairs:
        raise NotEnoughData(f"no longer trial has run side by side with the usual one. {EXPERIMENT}")
    # Staff may extend the trials of the keen. If so, that shows in the first week, which both lengths share.
    pairs = {extra: pair for extra, pair in pairs.items() if usual < 7 or _is_balanced(pair)}
    if not pairs:
        raise NotEnoughData(
            f"those with longer trials differed from the rest already in their first week. {EXPERIMENT}"
        )
    if min(extra_days) > max(pairs):
        raise NotEnoughData(f"no trial has been more than {max(pairs)} days longer than usual. {EXPERIMENT}")

    for measure in ("purchases", "revenue"):
        if trials[measure].null_count() or not trials[measure].sum():
            continue
        estimates, errors = zip((0, 0), *(_log_ratio(pair, measure) for pair in pairs.values()), strict=True)
        for extra in sorted({extra for extra in extra_days if extra <= max(pairs)}):
            estimate, error = (float(np.interp(extra, [0, *pairs], each)) for each in (estimates, errors))
            yield extra, measure, estimate, error


def _side_by_side(trials: pl.DataFrame, usual: int, longer: int) -> pl.DataFrame:
    """The trials of both lengths, in the weeks that had both."""
    return (
        trials.filter(pl.col("length_days").is_in([usual, longer]))
        .with_columns(is_longer=pl.col("length_days") == longer, week=pl.col("starts_on").dt.truncate("1w"))
        .filter(pl.col("is_longer").n_unique().over("week") == 2)
    )


def _is_large(pair: pl.DataFrame) -> bool:
    sides = (pair.filter(is_longer=side) for side in (True, False))
    return all(len(side) >= FEWEST_LEARNERS and side["purchases"].sum() >= FEWEST_BUYERS for side in sides)


def _is_balanced(pair: pl.DataFrame) -> bool:
    # Adding 1 gives a ratio where there is no log of activity.
    estimate, error = _log_ratio(pair.with_columns(pl.col("active_days_week_1") + 1), "active_days_week_1")
    return abs(estimate) <= UNLIKE_IN_STANDARD_ERRORS * error + 1e-9


def _log_ratio(pair: pl.DataFrame, measure: str) -> tuple[float, float]:
    """The ratio of means, with Mantel and Haenszel's weights for the weeks. Its error is the delta method's."""
    others = pl.len().over("week") - pl.len().over("week", "is_longer")
    weighted = pair.select("is_longer", value=pl.col(measure).cast(pl.Float64), weight=others / pl.len().over("week"))
    logs, variances = [], []
    for side in (True, False):
        values, weights = weighted.filter(is_longer=side)["value", "weight"].to_numpy().T
        mean = np.average(values, weights=weights)
        logs.append(np.log(mean))
        variances.append(np.sum((weights * (values - mean)) ** 2) / (weights @ values) ** 2)
    return float(logs[0] - logs[1]), float(np.sqrt(sum(variances)))
