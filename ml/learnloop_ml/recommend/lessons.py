"""Items that are taken in order, and lists in which the next lesson comes before a later one."""

import numpy as np
import polars as pl

from learnloop_ml.core.compiling import kernel
from learnloop_ml.recommend.history import History
from learnloop_ml.recommend.products import NO_ITEM, Allowed

IN_ORDER_SHARE = 0.8
"""Items form a series if this share of the learners' moves among them go to the very next one."""
FEWEST_MOVES = 5
MOST_LAUNCHES = 300_000


class Lessons:
    """Series come from `position`, or else from the order in which learners take a folder or a chain of items."""

    def __init__(self, history: History) -> None:
        self._history = history
        found = _by_position(history)
        stated, moves = len(found), _moves(history)
        found += _ordered_folders(history, moves, _taken(found, history))
        found += _chains(moves, _taken(found, history))
        lengths = [len(series) for series in found]
        self._items = np.array([item for series in found for item in series], np.int32)
        self._starts = np.r_[0, np.cumsum(lengths)].astype(np.int32)
        self.series = np.full(history.shape[1], NO_ITEM, np.int32)
        """The number of each item's series, if it is in one."""
        self.series[self._items] = np.repeat(np.arange(len(found)), lengths)
        self._place = np.zeros(history.shape[1], np.int32)
        self._place[self._items] = np.arange(len(self._items)) - np.repeat(self._starts[:-1], lengths)
        self._leads_on = (np.arange(len(found)) < stated) | self._is_taken_in_one_go(np.array(lengths, int))

    def _is_taken_in_one_go(self, lengths: np.ndarray) -> np.ndarray:
        """For each series, whether its learners go straight on with it. Others open many items between two lessons."""
        history = self._history
        rows = np.flatnonzero((self.series[history.item[:-1]] != NO_ITEM) & (np.diff(history.learner) == 0))
        series = self.series[history.item[rows]]
        is_unfinished = self._place[history.item[rows]] < lengths[series] - 1
        stays = is_unfinished & (self.series[history.item[rows + 1]] == series)
        stayed, could_stay = (np.bincount(series, weights, len(lengths)) for weights in (stays, is_unfinished))
        return stayed >= IN_ORDER_SHARE * could_stay

    def put_in_order(self, lists: np.ndarray, learners: np.ndarray, allowed: Allowed) -> np.ndarray:
        """Give the places that a series holds in a list to the lessons that the learner has next, in their order.

        `lists` is learners by scorers by places, and is changed in place. The lesson that follows a learner's latest
        launch goes first, if the series has positions or is taken in one go. Returns for whom one does.
        """
        has_next = np.zeros(len(learners), bool)
        if len(self._items):
            launches = self._history.starts, self._history.item.astype(np.int32, copy=False)
            series = self.series, self._place, self._items, self._starts, self._leads_on
            _put_in_order(lists, learners.astype(np.int32), launches, series, *allowed, has_next)
        return has_next


def _taken(found: list[list[int]], history: History) -> np.ndarray:
    is_taken = np.zeros(history.shape[1], bool)
    is_taken[[item for series in found for item in series]] = True
    return is_taken


def _by_position(history: History) -> list[list[int]]:
    """Positions count through a course, unless they repeat in it. They then count through each of its folders."""
    items = history.catalogue.items.with_row_index("item").filter(history.catalogue.published(history.day))
    counts_through_course = pl.col("course").is_not_null() & pl.col("position").is_unique().all().over("course")
    return (
        items.drop_nulls("position")
        .with_columns(folder=pl.when(~counts_through_course).then("folder"))
        .sort("position", "item")
        .group_by("course", "folder", maintain_order=True)
        .agg("item")["item"]
        .to_list()
    )


def _folder_numbers(history: History) -> np.ndarray:
    """0 stands for no folder."""
    return history.catalogue.items["folder"].rank("dense").fill_null(0).to_numpy()


def _moves(history: History) -> pl.DataFrame:
    """Recent learners' first launches, each with their one `before` it in that folder, or else `is_entry`.

    A launch that shares its moment or bare date with the one before has neither.
    """
    is_kept = np.isin(history.learner, history.most_recent_learners(MOST_LAUNCHES), kind="table")
    launches = {"learner": history.learner[is_kept], "item": history.item[is_kept], "step": history.step[is_kept]}
    is_entry = ~pl.all_horizontal(pl.col("learner", "folder").diff() == 0).fill_null(False)
    before = pl.when(~is_entry & (pl.col("step").diff() > 0)).then(pl.col("item").shift())
    return (
        pl.DataFrame(launches | {"folder": _folder_numbers(history)[launches["item"]].astype(np.int32)})
        .sort("learner", "folder", "step", "item")
        .select("item", "folder", before=before, is_entry=is_entry)
    )


def _ordered_folders(history: History, moves: pl.DataFrame, is_taken: np.ndarray) -> list[list[int]]:
    """The folders that learners take in the catalogue's order. This reaches lessons that nobody has come to yet."""
    is_published, folder = history.catalogue.published(history.day), _folder_numbers(history)
    place = pl.lit(pl.Series(is_published.cumsum()))
    is_next = place.gather("item") - place.gather("before") == 1
    # Whoever begins in the middle of a folder is picking from it.
    skips_start = pl.col("is_entry") & (pl.col("item") > pl.col("item").min().over("folder"))
    ordered = (
        moves.select("folder", in_order=is_next, is_move=pl.col("before").is_not_null() | skips_start)
        .group_by("folder")
        .agg(pl.sum("in_order", "is_move"))
        .filter(pl.col("folder") > 0, pl.col("in_order") >= FEWEST_MOVES)
        .filter(pl.col("in_order") >= IN_ORDER_SHARE * pl.col("is_move"))
    )
    items = np.flatnonzero(np.isin(folder, ordered["folder"].to_numpy()) & is_published & ~is_taken)
    return [series.tolist() for series in np.split(items, np.flatnonzero(np.diff(folder[items])) + 1) if len(series)]


def _chains(moves: pl.DataFrame, is_taken: np.ndarray) -> list[list[int]]:
    """One item follows another if nearly all who reach it come from there, and nearly all who leave there go to it."""
    links = (
        moves.group_by("before", "item")
        .len("moves")
        .with_columns(arrived=pl.col("moves").sum().over("item"), left=pl.col("moves").sum().over("before"))
        .drop_nulls("before")
        .filter(
            pl.col("moves") >= pl.max_horizontal(FEWEST_MOVES, IN_ORDER_SHARE * pl.max_horizontal("arrived", "left"))
        )
    )
    after = {a: b for a, b in links.select("before", "item").iter_rows() if not is_taken[a] and not is_taken[b]}
    chains = [[first] for first in sorted(after.keys() - set(after.values()))]
    for chain in chains:
        while chain[-1] in after:
            chain.append(after[chain[-1]])
    return chains


@kernel()
def _put_in_order(
    lists: np.ndarray,
    learners: np.ndarray,
    launches: tuple[np.ndarray, np.ndarray],
    lessons: tuple[np.ndarray, ...],
    audience: np.ndarray,
    is_allowed: np.ndarray,
    has_next: np.ndarray,
) -> None:
    series_of, place_of, items, starts, leads_on = lessons
    is_seen = np.zeros(len(series_of), np.bool_)
    # For each series: the place after the learner's latest lesson, and how far beyond that the list has got.
    resume_at, passed = np.zeros(len(starts), np.int32), np.zeros(len(starts), np.int32)
    wanted = np.empty(lists.shape[2] + 1, np.int32)
    for row in range(len(learners)):
        seen = launches[1][launches[0][learners[row]] : launches[0][learners[row] + 1]]
        may_see = is_allowed[audience[row]]
        for item in seen:
            is_seen[item] = True
            resume_at[series_of[item]] = place_of[item] + 1

        wanted[0] = NO_ITEM
        if len(seen) and series_of[seen[-1]] != NO_ITEM and leads_on[series_of[seen[-1]]]:
            current = series_of[seen[-1]]
            for item in items[starts[current] + resume_at[current] : starts[current + 1]]:
                if may_see[item] and not is_seen[item]:
                    wanted[0], has_next[row] = item, True
                    break

        for proposals in lists[row]:
            # A scorer with nothing to say stays silent.
            if proposals[0] == NO_ITEM:
                continue
            wanted[1:], filled = proposals, 0
            proposals[:] = NO_ITEM
            for item in wanted:
                if item == NO_ITEM or filled == len(proposals):
                    continue
                series = series_of[item]
                if series == NO_ITEM:
                    proposals[filled] = item
                    filled += 1
                    continue
                # After the last lesson come those that the learner skipped.
                length = starts[series + 1] - starts[series]
                while passed[series] < length:
                    lesson = items[starts[series] + (resume_at[series] + passed[series]) % length]
                    passed[series] += 1
                    if may_see[lesson] and not is_seen[lesson]:
                        proposals[filled] = lesson
                        filled += 1
                        break
            for item in wanted:
                passed[series_of[item]] = 0

        for item in seen:
            is_seen[item] = False
            resume_at[series_of[item]] = 0
