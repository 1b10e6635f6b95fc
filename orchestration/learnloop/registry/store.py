"""A home's MLflow store. Run as a module, it creates that of the home named, while the caller does other work."""

import logging
import os
import sys

from mlflow import MlflowClient
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from learnloop.home import Home
from learnloop.registry.address import ON_CLUSTER, has_store, server_url, store_uri
from learnloop.settings import Settings
from learnloop.util.files import move_into_place

logging.getLogger("mlflow").setLevel(logging.ERROR)
os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"


def create_store(home: Home) -> None:
    """Migrations survive neither a race nor a kill, so they run under a lock and on a draft."""
    with home.lock("mlflow"):
        if not has_store(home):
            with home.scratch() as scratch:
                draft = scratch / "mlflow.db"
                SqlAlchemyStore(f"sqlite:///{draft}", (home.mlflow / "artifacts").as_uri()).engine.dispose()
                move_into_place(draft, home.mlflow / draft.name)


def open_client(home: Home, settings: Settings) -> MlflowClient:
    """Workers go through the server, because SQLite cannot be shared between machines."""
    create_store(home)
    uri = server_url(home, settings) if os.environ.get(ON_CLUSTER) else store_uri(home)
    return MlflowClient(uri, uri)


if __name__ == "__main__":
    create_store(Home(sys.argv[1]))
