"""Files that were cut off or overwritten. What follows from the data is built again; a record stops the run."""

import os
import re
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from pydantic import ValidationError

from learnloop.home import Home
from learnloop.home.erasures import erasures_file, read_erasures
from learnloop.home.manifest import InputManifest
from learnloop.home.store import NODES
from learnloop.util.errors import UserError


def discard_damaged_tables(home: Home) -> None:
    """The run then finds them missing, and builds them."""
    parts = home.root / "intake"
    if not all(map(_is_whole_parquet, parts.glob("*.parquet"))):
        shutil.rmtree(parts)
    for folder in (home.raw, home.baseline, home.features, home.outputs):
        for path in folder.rglob("*.parquet"):
            if not _is_whole_parquet(path):
                path.unlink(missing_ok=True)
    readers: dict[Path, Callable[[bytes], object]] = {
        home.raw / "snapshot.json": InputManifest.model_validate_json,
        home.baseline / "snapshot.json": InputManifest.model_validate_json,
        home.versions / "nodes.json": NODES.validate_json,
    }
    for path, read in readers.items():
        try:
            read(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            path.unlink(missing_ok=True)


def refuse_damaged_records(home: Home, with_services: bool = True) -> None:
    """`with_services` adds MLflow's and Dagster's databases, which only the machine that serves them may open."""
    erasures, done = erasures_file(home), home.versions / "erasures.done"
    without_erasures = f"delete it and {done}, and list everyone who was ever erased in the table erasures"
    try:
        if done.exists() and not erasures.exists():
            raise _damaged(erasures, "who is erased", without_erasures, "missing")
        read_erasures(home)
    except ValidationError:
        raise _damaged(erasures, "who is erased", without_erasures) from None

    for path in home.history.rglob("*.parquet"):
        if not _is_whole_parquet(path):
            raise _damaged(path, "earlier runs", "delete it and do without that history")

    for path in home.mail.glob("*.parquet"):
        if not _is_whole_parquet(path):
            raise _damaged(path, "refusals and arms", "delete it and risk writing to those who must get no mail")

    if (secret := home.mail / "secret").exists() and not re.fullmatch(rb"[0-9a-f]{64}", secret.read_bytes().strip()):
        raise _damaged(secret, "the key to the refusals", f"delete {home.mail} and risk writing to those who refused")

    databases = dict.fromkeys(home.mail.glob("*.sqlite"), ("what was sent", "delete it and risk sending twice"))
    if with_services:
        databases[home.mlflow / "mlflow.db"] = "MLflow's runs", f"delete {home.mlflow} and train afresh"
        for pattern in ("history/runs.db", "history/runs/index.db", "schedules/schedules.db"):
            databases[home.dagster / pattern] = "Dagster's runs", f"delete {home.dagster} and do without them"
    for path, (holds, last_resort) in databases.items():
        if path.exists() and not _is_whole_database(path):
            raise _damaged(path, holds, last_resort)


def _damaged(path: Path, holds: str, last_resort: str, state: str = "damaged") -> UserError:
    return UserError(f"{path}, the record of {holds}, is {state}. Restore it from a backup, or else {last_resort}.")


def _is_whole_parquet(path: Path) -> bool:
    """A Parquet file ends with these four bytes. One that another run has just removed is not damaged."""
    try:
        with path.open("rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - 4, 0))
            return file.read() == b"PAR1"
    except FileNotFoundError:
        return True


def _is_whole_database(path: Path) -> bool:
    """SQLite notices a wrong header, or fewer pages than the header says, as soon as it reads."""
    try:
        with closing(sqlite3.connect(path, timeout=60)) as db:
            return bool(db.execute("select count(*) from sqlite_master").fetchone()[0])
    except sqlite3.OperationalError:
        # It is locked, or the disk is full. Whatever needs it will say so.
        return True
    except sqlite3.DatabaseError:
        return False
