"""The clock times and the outcomes of the sessions on each active day."""

import numpy as np
import polars as pl
from scipy.special import expit

from learnloop_ml.simulate.truth import Truth


def draw_visits(active: pl.DataFrame, truth: Truth, rng: np.random.Generator) -> pl.DataFrame:
    """`active` has a row per learner and `date`, with the learner's traits. Times come out in UTC."""
    burst = rng.geometric(1 - truth.return_chance, len(active))
    visits = active[np.repeat(np.arange(len(active)), burst)]
    count = len(visits)
    place_in_burst = np.arange(count) - np.repeat(burst.cumsum() - burst, burst)
    first_hour = np.repeat(active["usual_hour"].to_numpy() + rng.normal(0, 1.2, len(active)), burst)
    hour = np.clip(first_hour + place_in_burst * rng.uniform(1, 1.5, count), 6.5, 22.5)
    ability, playfulness = visits["ability"].to_numpy(), visits["playfulness"].to_numpy()
    success = ability + rng.normal(0, 0.8, count)

    def rating(value: np.ndarray) -> np.ndarray:
        return np.clip(np.round(3 + value + rng.normal(0, 0.7, count)), 1, 5)

    visits = visits.with_columns(
        local=pl.col("date").cast(pl.Datetime("us")) + pl.duration(seconds=pl.lit((hour * 3600).astype(int))),
        minutes=rng.integers(8, 21, count),
        completed=rng.random(count) < 0.95,
        played_game=rng.random(count) < expit(truth.game_base + playfulness),
        score=np.round(expit(1 + 0.7 * success), 2),
        mood=rating(0.25 * visits["motivation"].to_numpy()),
        difficulty=rating(-0.5 * success),
    )
    in_utc = [
        part.with_columns(started_at=pl.col("local").dt.replace_time_zone(str(zone)).dt.convert_time_zone("UTC"))
        for (zone,), part in visits.partition_by("timezone", as_dict=True).items()
    ]
    return pl.concat(in_utc).with_columns(pl.col("started_at").dt.replace_time_zone(None)).sort("started_at", "learner")
