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


@dataclass(frozen=True)
class Recommender:
    ranker: Ranker
    window_days: int
    seed: int

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        log = Log.read(tables, as_of)
        ensemble = Ensemble(History(log, day_number(as_of), self.window_days, self.seed))
        reasons = Reasons(ensemble, self.ranker.leader)
        everyone = np.arange(log.shape[0], dtype=np.int32)
        batches = (everyone[start : start + BATCH] for start in range(0, len(everyone), BATCH))
        with one_blas_thread():
            rows = pl.concat(in_threads(partial(self._recommend, ensemble, reasons), batches))
        recommendations = rows.select(
            log.learners["learner_id"].gather(rows["learner"]),
            "rank",
            log.catalogue.items["content_id"].gather(rows["item"]),
            "score",
            *GROUPS,
            reasons.in_words(rows),
            *(f"{group}_rank" for group in GROUPS),
        )
        return {"recommendations": recommendations}

    def _recommend(self, ensemble: Ensemble, reasons: Reasons, learners: np.ndarray) -> pl.DataFrame:
        candidates = ensemble.candidates(learners, self.ranker.leader)
        scores = self.ranker.scores(candidates)
        places = candidates.order(scores)

        def chosen(values: np.ndarray) -> np.ndarray:
            return np.take_along_axis(values, places, axis=1)

        items = chosen(candidates.items)
        columns = {
            "learner": np.repeat(learners, LIST_LENGTH),
            "rank": np.tile(np.arange(1, LIST_LENGTH + 1, dtype=np.int32), len(learners)),
            "item": items,
            "score": chosen(scores),
            **reasons.find(learners, items, lambda scorer: chosen(candidates.features[f"{scorer}_relative"])),
        }
        for group in GROUPS:
            strength = candidates.strength(group)
            columns[group] = chosen(strength)
            columns[f"{group}_rank"] = 1 + (strength[:, None, :] > columns[group][:, :, None]).sum(2, dtype=np.int32)
        return (
            pl.DataFrame({name: values.ravel() for name, values in columns.items()})
            .filter(pl.col("item") != NO_ITEM)
            .with_columns(pl.when(pl.col(group) > 0).then(f"{group}_rank") for group in GROUPS)
        )
