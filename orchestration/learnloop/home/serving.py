"""The tables that the pages and the API show. They change all at once, when a run ends.

A run replaces its tables one by one, so a server that read them directly would mix two days. Hard links keep the last
finished set in reach, and take no space until the run replaces a file.
"""

import os
import shutil
from datetime import date
from pathlib import Path
from uuid import uuid4

import polars as pl
from pydantic import BaseModel, ValidationError

from learnloop.home import Home
from learnloop.home.runs import read_runs
from learnloop.home.store import Store
from learnloop.util.files import write_text
from learnloop.util.frames import scan

TABLES = [
    "active_days",
    "contact_plan",
    "content",
    "course_standing",
    "interactions",
    "learner_habits",
    "learner_types",
    "learners",
    "new_learner_risk",
    "newcomer_recommendations",
    "recommendations",
    "reengagement",
    "send_times",
    "spells",
    "subscriber_risk",
    "subscriber_value",
    "trial_conversion",
    "worklist",
]


class ServedTables(BaseModel):
    folder: str
    as_of: date
    currency: str | None = None
    days: dict[str, date] = {}
    """Each table's as-of day, which is an earlier one where the newest run did not make it."""

    def files(self, home: Home, name: str) -> list[Path]:
        return sorted((home.serving / self.folder / name).glob("*.parquet"))

    def read(self, home: Home, name: str) -> pl.LazyFrame | None:
        files = self.files(home, name)
        return scan(*files) if files else None


def pointer_file(home: Home) -> Path:
    return home.serving / "current.json"


def served_tables(home: Home) -> ServedTables | None:
    """None until a run has finished. A damaged record counts as none, and the next run writes it again."""
    try:
        return ServedTables.model_validate_json(pointer_file(home).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def serve_tables(store: Store, currency: str | None) -> None:
    """Hand the run's tables to the pages. One that the run failed to make, or left out, stays as it was.

    A look back changes nothing, since a team's app would take its results for today's.
    """
    home, as_of = store.home, store.manifest.as_of
    with home.lock("serving"):
        last = served_tables(home)
        if (last and read_runs(home).is_look_back) or not store.is_ready("learners"):
            return
        served = ServedTables(folder=uuid4().hex, as_of=as_of, currency=currency)
        for name in TABLES:
            if store.is_ready(name):
                files, day = store.files(name), as_of
            elif last and name in last.days:
                files, day = last.files(home, name), last.days[name]
            else:
                continue
            if files:
                _link(files, home.serving / served.folder / name)
                served.days[name] = day
        write_text(pointer_file(home), served.model_dump_json())

        # A request that began a moment ago may still be reading the last set.
        kept = {served.folder, last.folder if last else ""}
        for folder in home.serving.iterdir():
            if folder.is_dir() and folder.name not in kept:
                shutil.rmtree(folder)


def _link(files: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True)
    for file in files:
        try:
            os.link(file, folder / file.name)
        except OSError:
            # Some file systems have no hard links.
            shutil.copyfile(file, folder / file.name)
