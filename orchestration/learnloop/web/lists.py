"""Every learner's recommendations in memory, at about 25 bytes a row, so that a request reads no file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from learnloop.home import Home
from learnloop.home.serving import ServedTables
from learnloop.report.learner import describe_items
from learnloop.util.ids import canonical_id

GROUPS = ["popularity", "content", "collaborative"]
BATCH_ROWS = 100_000
"""Small enough that no step of reading holds Python's lock, and so the requests, for more than milliseconds."""
TEXTS = ["content_id", "reason"]
ROW = np.dtype([("item", "u4"), ("reason", "u4"), ("score", "f8"), *((group, "u2") for group in GROUPS)])
STRENGTH_STEPS = 10_000
NO_HASHES = np.empty(0, np.int64)


class Lists:
    """A learner is found by a 64-bit hash of the id, which takes a tenth of the memory of a dictionary of ids."""

    def __init__(self, home: Home, served: ServedTables) -> None:
        self.as_of = served.days.get("recommendations")
        self._content_ids: dict[str, int] = {}
        self._reason_numbers: dict[str, int] = {}

        batches = _batches(served.files(home, "learners"), ["learner_id"])
        self._known = np.sort(np.concatenate([_hashes(batch["learner_id"]) for batch in batches] or [NO_HASHES]))
        self._starts, self._lengths = np.zeros(len(self._known), "u4"), np.zeros(len(self._known), "u2")
        self._rows = self._read(served.files(home, "recommendations"))
        newcomers = served.read(home, "newcomer_recommendations")
        self._newcomers = np.empty(0, ROW) if newcomers is None else self._encode(_newcomer_rows(newcomers))

        items = describe_items(lambda name: served.read(home, name), list(self._content_ids))
        self._items = [(content_id, item["title"], item["url"]) for content_id, item in items.items()]
        self._reasons = list(self._reason_numbers)

    def of(self, learner_id: str) -> list[dict[str, Any]]:
        """A known learner's list may be empty, since the newcomers' list knows nothing of their age or courses."""
        key = hash(canonical_id(learner_id))
        place = self._known.searchsorted(key)
        if place == len(self._known) or self._known.item(place) != key:
            return self.for_newcomers()
        start = self._starts.item(place)
        return self._decode(self._rows[start : start + self._lengths.item(place)], is_for_newcomers=False)

    def for_newcomers(self) -> list[dict[str, Any]]:
        return self._decode(self._newcomers, is_for_newcomers=True)

    def _read(self, files: list[Path]) -> np.ndarray:
        """The table is sorted by learner and rank, so a list is one run of rows."""
        rows, done = np.empty(sum(pq.read_metadata(file).num_rows for file in files), ROW), 0
        for batch in _batches(files, ["learner_id", *TEXTS, "score", *GROUPS]):
            rows[done : done + len(batch)] = self._encode(batch)
            runs = pc.run_end_encode(batch["learner_id"].cast(pa.large_string()))
            keys, ends = _hashes(runs.values), runs.run_ends.to_numpy()
            lengths = np.diff(ends, prepend=0)
            places = self._known.searchsorted(keys).clip(max=len(self._known) - 1)
            # Lists from an earlier day may name learners who have left the input since.
            is_known = self._known[places] == keys
            # A list that began in the last batch keeps its start.
            is_new = is_known & (self._lengths[places] == 0)
            self._starts[places[is_new]] = (done + ends - lengths)[is_new]
            self._lengths[places[is_known]] += lengths[is_known].astype("u2")
            done += len(batch)
        return rows[:done]

    def _encode(self, batch: pa.RecordBatch) -> np.ndarray:
        rows = np.empty(len(batch), ROW)
        rows["item"] = _numbered(batch["content_id"], self._content_ids)
        rows["reason"] = _numbered(batch["reason"], self._reason_numbers)
        rows["score"] = batch["score"].to_numpy()
        for group in GROUPS:
            rows[group] = (batch[group].to_numpy() * STRENGTH_STEPS).round()
        return rows

    def _decode(self, rows: np.ndarray, is_for_newcomers: bool) -> list[dict[str, Any]]:
        listed = []
        for rank, (item, reason, score, popularity, content, collaborative) in enumerate(rows.tolist(), 1):
            content_id, title, url = self._items[item]
            listed.append(
                {
                    "rank": rank,
                    "content_id": content_id,
                    "title": title,
                    "url": url,
                    "score": score,
                    "reason": self._reasons[reason],
                    "popularity": popularity / STRENGTH_STEPS,
                    "content": content / STRENGTH_STEPS,
                    "collaborative": collaborative / STRENGTH_STEPS,
                    "is_for_newcomers": is_for_newcomers,
                }
            )
        return listed


def _batches(files: list[Path], columns: list[str]) -> Iterator[pa.RecordBatch]:
    texts = [name for name in TEXTS if name in columns]
    for file in files:
        # Reading ahead would hold the whole file in memory.
        with pq.ParquetFile(file, read_dictionary=texts, pre_buffer=False) as reader:
            yield from reader.iter_batches(BATCH_ROWS, columns=columns, use_threads=False)


def _hashes(ids: pa.Array) -> np.ndarray:
    return np.fromiter(map(hash, ids.to_pylist()), np.int64, len(ids))


def _numbered(texts: pa.Array, numbers: dict[str, int]) -> np.ndarray:
    """Each text's number. One that is new to `numbers` is added with the next."""
    encoded = texts.dictionary_encode()
    own = [numbers.setdefault(text, len(numbers)) for text in encoded.dictionary.to_pylist()]
    return np.array(own, "u4")[encoded.indices.to_numpy()]


def _newcomer_rows(newcomers: pl.LazyFrame) -> pa.RecordBatch:
    """Their list rests on popularity alone."""
    strength = pl.col("score") / pl.col("score").max()
    rows = newcomers.sort("rank").with_columns(popularity=strength.fill_nan(0), content=0.0, collaborative=0.0)
    return rows.collect().rechunk().to_arrow().to_batches()[0]
