"""Why an item is recommended, in words that a learner can read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy.sparse import eye_array

from learnloop_ml.recommend.ensemble import Ensemble
from learnloop_ml.recommend.groups import GROUP_OF
from learnloop_ml.recommend.products import NO_ITEM, as_matrix, best_of_product, values_at

SOURCES_TRIED = 5
WEAKEST_EVIDENCE = 0.005


@dataclass(frozen=True)
class Reason:
    scorer: str
    weight: float
    """Favours a reason that names something over a vague one."""
    text: str
    names: Literal["item", "folder", "program"] | None = None


REASONS = [
    Reason("soon_after", 1, "Often follows {}", "item"),
    Reason("item_neighbours", 0.6, "Learners chose this along with {}", "item"),
    Reason("next_in_folder", 0.7, "Comes after {}", "item"),
    Reason("folder_preference", 0.6, "More from {}", "folder"),
    Reason("tf_idf", 0.3, "Similar to what you have been learning"),
    *(
        Reason(scorer, 0.35, "Chosen by learners like you")
        for scorer in ("learner_neighbours", "co_consumption", "ease", "next_item", "after_current_work")
    ),
    Reason("popular_in_program", 0.3, "Popular in {}", "program"),
    *(
        Reason(scorer, 0.25, "Popular with other learners")
        for scorer in ("popular_by_learners", "popular_by_launches", "popular_rising")
    ),
]
NEXT_LESSON = [reason.scorer for reason in REASONS].index("next_in_folder")
NO_REASON = "Something new to try"


class Reasons:
    """The reason is that of the scorer which rates the item highest. Under a single scorer, only its group speaks."""

    def __init__(self, ensemble: Ensemble, leader: str | None) -> None:
        self._scorers, self._history = ensemble.scorers, ensemble.history
        self._groups = {GROUP_OF[leader], "popularity"} if leader else set(GROUP_OF.values())
        self._ages = self._history.weighted(self._history.age + 1)

    def find(
        self, learners: np.ndarray, items: np.ndarray, relative: Callable[[str], np.ndarray], has_next: np.ndarray
    ) -> dict[str, np.ndarray]:
        """For each item, the number of its reason, of what that names, and how long ago a named item was launched."""
        best = np.full(items.shape, WEAKEST_EVIDENCE)
        found = {name: np.full(items.shape, -1, np.int32) for name in ("reason", "subject", "period")}
        for number, reason in enumerate(REASONS):
            if GROUP_OF[reason.scorer] not in self._groups:
                continue
            subject = self._subjects(reason, learners, items)
            evidence = reason.weight * relative(reason.scorer) * (subject != NO_ITEM)
            wins = evidence > best
            best[wins], found["reason"][wins], found["subject"][wins] = evidence[wins], number, subject[wins]
        # The next lesson is first whatever the scorers say, so that is its reason.
        found["reason"][has_next, 0] = NEXT_LESSON
        found["subject"][has_next, 0] = self._history.item[self._history.starts[learners[has_next] + 1] - 1]
        names_item = np.isin(found["reason"], [n for n, reason in enumerate(REASONS) if reason.names == "item"])
        ages = values_at(self._ages[learners], np.where(names_item, found["subject"], NO_ITEM))
        found["period"][names_item] = np.digitize(ages[names_item], [7, 30], right=True)
        return found

    def _subjects(self, reason: Reason, learners: np.ndarray, items: np.ndarray) -> np.ndarray:
        """What the reason would name for each item, or NO_ITEM where it has nothing to name."""
        scorer, subjects = self._scorers[reason.scorer], np.full(items.shape, NO_ITEM, np.int32)
        if reason.names == "item":
            profiles, strongest = scorer.profiles(learners), np.zeros(items.shape, np.float32)
            sources, weights = best_of_product(eye_array(len(learners), format="csr"), profiles, SOURCES_TRIED)
            for place in range(SOURCES_TRIED):
                source = sources[:, [place]]
                share = scorer.score(as_matrix(source, weights[:, [place]], profiles.shape[1]), items)
                subjects, strongest = np.where(share > strongest, source, subjects), np.maximum(share, strongest)
        elif reason.names == "folder":
            visited = self._history.seen[learners] @ self._history.catalogue.in_folder
            for folders in self._history.catalogue.folder_at_depth:
                subjects = np.where(values_at(visited, folders[items]) > 0, folders[items], subjects)
        elif reason.names == "program":
            subjects[:] = self._history.program[learners, None] - 1
        else:
            subjects[:] = 0
        return subjects

    def in_words(self, found: pl.DataFrame) -> pl.Series:
        """Each distinct sentence is written once."""
        catalogue = self._history.catalogue
        title = pl.coalesce("title", pl.concat_str("kind", "content_id", separator=" ", ignore_nulls=True))
        verb = pl.when(pl.col("kind").str.to_lowercase() == "video").then(pl.lit("watched")).otherwise(pl.lit("opened"))
        names = {
            "item": catalogue.items.select(pl.format("“{}”, which you {}", title, verb)).to_series().to_list(),
            "folder": catalogue.folders["path"].str.replace_all("/", " › ").to_list(),
            "program": self._history.program_names.to_list(),
        }
        periods = {-1: "", 0: " in the past week", 1: " in the past month", 2: " earlier"}

        def sentence(number: int, subject: int, period: int) -> str:
            if number < 0:
                return NO_REASON
            reason = REASONS[number]
            return reason.text.format(names[reason.names][subject] if reason.names else "") + periods[period]

        keys = found.select("reason", "subject", "period")
        distinct = keys.unique()
        written = distinct.with_columns(
            text=pl.Series([sentence(*row) for row in distinct.iter_rows()], dtype=pl.String)
        )
        return keys.join(written, on=keys.columns, how="left", maintain_order="left")["text"].alias("reason")
