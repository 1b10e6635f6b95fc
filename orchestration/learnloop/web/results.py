"""The home's newest results, which a running server follows."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import polars as pl
from fastapi import HTTPException

from learnloop.home import Home
from learnloop.home.erasures import Erasures, erasures_file, read_erasures
from learnloop.home.serving import ServedTables, pointer_file, served_tables
from learnloop.report.learner import Profile, read_profile
from learnloop.web.lists import Lists

QUICK_TO_LOAD_BYTES = 5_000_000
NO_RUN = "No run has finished in this home yet. The results appear here as soon as one has."


class Results:
    """Each answer first looks whether a run has ended or a learner was erased, which takes microseconds."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._watched = [str(erasures_file(home)), str(pointer_file(home))]
        self._seen: list[tuple[int, int] | None] = []
        self._lock, self._loader = Lock(), ThreadPoolExecutor(1)
        self._erasures = Erasures()
        self._served: ServedTables | None = None
        self._lists: Lists | None = None
        self._loading: Future[Lists] | None = None
        self.refresh()

    def refresh(self) -> None:
        if self._loading is None and self._seen == [_identity(path) for path in self._watched]:
            return
        with self._lock:
            found = [_identity(path) for path in self._watched]
            if found != self._seen:
                self._erasures = read_erasures(self.home)
                self._follow(served_tables(self.home))
                self._seen = found
            if self._loading and self._loading.done():
                # If the load failed, this raises once, and the last lists go on serving.
                loaded, self._loading = self._loading, None
                self._lists = loaded.result()

    def served(self) -> ServedTables:
        self.refresh()
        if self._served is None:
            raise HTTPException(503, NO_RUN)
        return self._served

    def profile(self, learner_id: str) -> Profile:
        served, profile = self.served(), None
        if not self._erasures.among([learner_id]):
            profile = read_profile(partial(served.read, self.home), learner_id, served.as_of, served.currency)
        if profile is None:
            raise HTTPException(404, f"No learner with this id is known as of {served.as_of}.")
        return profile

    def recommendations(self, learner_id: str) -> list[dict[str, Any]]:
        self.refresh()
        if self._lists is None:
            raise HTTPException(503, NO_RUN)
        if self._lists.as_of is None:
            raise HTTPException(404, "There are no recommendations. They need launches, and a run of their area.")
        return self._lists.for_newcomers() if self._erasures.among([learner_id]) else self._lists.of(learner_id)

    def worklist(self) -> pl.DataFrame:
        if (rows := self.served().read(self.home, "worklist")) is None:
            raise HTTPException(404, "There is no work list yet. A run without --only makes it.")
        listed = rows.sort("priority").collect()
        return listed.remove(pl.col("learner_id").is_in(list(self._erasures.among(listed["learner_id"]))))

    def _follow(self, served: ServedTables | None) -> None:
        if served is None or served == self._served:
            return
        self._served = served
        self._loading = self._loader.submit(Lists, self.home, served)
        size = sum(file.stat().st_size for file in served.files(self.home, "recommendations"))
        # Large lists take seconds to load, and the last ones answer meanwhile.
        if self._lists is None or size < QUICK_TO_LOAD_BYTES:
            self._loading.exception()


def _identity(path: str | Path) -> tuple[int, int] | None:
    """Changes when the file is replaced."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns
