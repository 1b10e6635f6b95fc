"""Publishes made-up outputs from a bare home. As a program, it publishes one numbered day."""

import os
import sys
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import patch

import polars as pl

from learnloop.home import Home
from learnloop.home.erasures import read_erasures
from learnloop.publish import tables
from learnloop.publish.destinations import VARIABLE, update_destinations
from learnloop.publish.outputs import Output, Release
from learnloop.settings.connections import ConnectionSettings

FIRST_DAY = date(2025, 3, 1)
LISTED = 30_000


class Publisher:
    def __init__(self, root):
        self.home = Home(root)
        self.home.remember(root / "data")
        self.home.outputs.mkdir(exist_ok=True)
        read_erasures(self.home).save(self.home)

    def publish(self, url, frames, day=0, behind=(), grain=None, **settings):
        """A frame's grain is its first column, with `rank` if it has one. Without frames, only erasures go out."""
        as_of, outputs = FIRST_DAY + timedelta(day), []
        for name, rows in (frames or {}).items():
            frame, path = pl.DataFrame(rows), self.home.outputs / f"{name}.parquet"
            frame.with_columns(as_of=as_of).write_parquet(path)
            key = grain or [frame.columns[0], *({"rank"} & set(frame.columns))]
            outputs.append(Output(name, path, f"It's the \\ {name}.", key, {"learner_id": "Who; 100% theirs."}))
        with patch.dict(os.environ, {VARIABLE: url}):
            release = Release(as_of, outputs, behind) if frames else None
            return update_destinations(self.home, ConnectionSettings(**settings), release)

    def erase(self, learner):
        erasures = read_erasures(self.home)
        erasures.model_copy(update={"hashes": erasures.hashes | {erasures.hash(learner)}}).save(self.home)

    def publish_day(self, url, day, **settings):
        """A small table and one that counts as large."""
        ids = pl.int_range(LISTED, eager=True).cast(pl.String)
        frames = {"risks": {"learner_id": ids[:100], "risk": 0.5}, "lists": {"learner_id": ids, "rank": 1}}
        with patch.object(tables, "LARGE_ROWS", 1000), patch.object(tables, "BATCH_ROWS", 5000):
            return self.publish(url, frames, day, **settings)


if __name__ == "__main__":
    Publisher(Path(sys.argv[1])).publish_day(os.environ[VARIABLE], int(sys.argv[2]))
