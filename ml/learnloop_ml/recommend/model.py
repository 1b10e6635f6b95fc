"""The model in service: a ranker and two choices. The scorers are fitted afresh to each day's tables."""

from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.core.threads import in_threads, one_blas_thread
from learnloop_ml.recommend.candidates import LIST_LENGTH
from learnloop_ml.recommend.ensemble import Ensemble
from learnloop_ml.recommend.groups import GROUPS
from learnloop_ml.recommend.history import History
from learnloop_ml.recommend.log import Log, day_number
from learnloop_ml.recommend.products import NO_ITEM
from learnloop_ml.recommend.rankers import Ranker
from learnloop_ml.recommend.reasons import Reasons

BATCH = 2000
POPULAR_ITEMS = 3


@dataclass(frozen=True)
class Recommender:
    ranker: Ranker
    window_days: int
    seed: int

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        """From the tables that `fit_recommender` reads: `recommendations`, and each learner's `popular_items`."""
        log = Log.read(tables, as_of)
        ensemble = Ensemble(History(log, day_number(as_of), self.window_days, self.seed))
        reasons = Reasons(ensemble, self.ranker.leader)
        everyone = np.arange(log.shape[0], dtype=np.int32)
        batches = (everyone[start : start + BATCH] for start in range(0, len(everyone), BATCH))
        with one_blas_thread():
            parts = in_threads(partial(self._recommend, ensemble, reasons), batches)
            rows, popular = (pl.concat(frames) for frames in zip(*parts, strict=True))

        def named(lists: pl.DataFrame) -> list[pl.Series]:
            learner_id = log.learners["learner_id"].gather(lists["learner"])
            return [learner_id, lists["rank"], log.catalogue.items["content_id"].gather(lists["item"])]

        recommendations = rows.select(
            *named(rows),
            "score",
            *GROUPS,
            reasons.in_words(rows),
            *(f"{group}_rank" for group in GROUPS),
        )
        return {"recommendations": recommendations, "popular_items": pl.DataFrame(named(popular))}

    def _recommend(self, ensemble: Ensemble, reasons: Reasons, learners: np.ndarray) -> tuple[pl.DataFrame, ...]:
        candidates = ensemble.candidates(learners, self.ranker.leader)
        scores = self.ranker.scores(candidates)
        places = candidates.order(scores)

        def chosen(values: np.ndarray) -> np.ndarray:
            return np.take_along_axis(values, places, axis=1)

        def relative(scorer: str) -> np.ndarray:
            return chosen(candidates.features[f"{scorer}_relative"])

        items = chosen(candidates.items)
        # A lesson that moves up takes the score of the place that it moves to.
        by_place = -np.sort(np.where(candidates.items == NO_ITEM, np.inf, -scores))[:, :LIST_LENGTH]
        columns = {"score": by_place, **reasons.find(learners, items, relative, candidates.has_next)}
        for group in GROUPS:
            strength = candidates.strength(group)
            columns[group] = chosen(strength)
            columns[f"{group}_rank"] = 1 + (strength[:, None, :] > columns[group][:, :, None]).sum(2, dtype=np.int32)
        ranks = (pl.when(pl.col(group) > 0).then(f"{group}_rank") for group in GROUPS)
        lists = _rows(learners, items, columns).with_columns(ranks)
        return lists, _rows(learners, candidates.popular[:, :POPULAR_ITEMS], {})


def _rows(learners: np.ndarray, items: np.ndarray, columns: dict[str, np.ndarray]) -> pl.DataFrame:
    """One row per filled place of each learner's list."""
    length = items.shape[1]
    places = {
        "learner": np.repeat(learners, length),
        "rank": np.tile(np.arange(1, length + 1, dtype=np.int32), len(learners)),
        "item": items,
    }
    rows = pl.DataFrame({name: values.ravel() for name, values in (places | columns).items()})
    return rows.filter(pl.col("item") != NO_ITEM)
