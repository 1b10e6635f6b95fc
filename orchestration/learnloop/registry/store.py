"""A home's MLflow store. Run as a module, it creates that of the home named, while the caller does other work."""

import logging
import os
import re
import sqlite3
import sys
from contextlib import closing
from importlib.metadata import version
from typing import TYPE_CHECKING

from learnloop.home import Home
from learnloop.registry.address import ON_CLUSTER, has_store, server_url, store_uri
from learnloop.settings import Settings
from learnloop.util import compiled
from learnloop.util.files import move_into_place

if TYPE_CHECKING:
    from mlflow import MlflowClient

os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"

ARTIFACTS = re.compile(r"^file://.*/mlflow/artifacts(?=/|$)")
LOCATIONS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]


def is_quick_to_create() -> bool:
    """An empty store is copied, once MLflow's migrations have made one."""
    return compiled.is_kept(version("mlflow"), "mlflow.db")


def create_store(home: Home) -> None:
    """Migrations survive neither a race nor a kill, so they run under a lock and on a draft."""
    with home.lock("mlflow"):
        if has_store(home):
            _follow_home(home)
            return
        with home.scratch() as scratch:
            draft = scratch / "mlflow.db"
            if not compiled.restore(version("mlflow"), draft):
                from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

                SqlAlchemyStore(f"sqlite:///{draft}", scratch.as_uri()).engine.dispose()
                compiled.keep(version("mlflow"), draft)
            # MLflow has no call that moves its default experiment's files.
            with closing(sqlite3.connect(draft)) as db, db:
                db.execute("update experiments set artifact_location = ?", [(home.mlflow / "artifacts" / "0").as_uri()])
            move_into_place(draft, home.mlflow / draft.name)


def _follow_home(home: Home) -> None:
    """MLflow records where its files are, and has no call to change that. A copy would write into its original."""
    here = (home.mlflow / "artifacts").as_uri()

    def moved(location: str | None) -> str | None:
        return location and ARTIFACTS.sub(lambda _: here, location)

    with closing(sqlite3.connect(home.mlflow / "mlflow.db", timeout=60)) as db, db:
        if all(moved(location) == location for (location,) in db.execute("select artifact_location from experiments")):
            return
        db.create_function("moved", 1, moved)
        for table, column in LOCATIONS:
            db.execute(f"update {table} set {column} = moved({column})")


def open_client(home: Home, settings: Settings) -> "MlflowClient":
    """Workers go through the server, because SQLite cannot be shared between machines."""
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    if os.environ.get(ON_CLUSTER):
        uri = server_url(home, settings)
    else:
        create_store(home)
        uri = store_uri(home)
    return MlflowClient(uri, uri)


if __name__ == "__main__":
    create_store(Home(sys.argv[1]))
