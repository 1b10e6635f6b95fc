"""Where a home's MLflow is. This module does not import it, which takes a second."""

import os
import zlib

from learnloop.home import Home
from learnloop.settings import Settings

LOOPBACK = "127.0.0.1"
ON_CLUSTER = "LEARNLOOP_ON_CLUSTER"


def mlflow_port(home: Home, settings: Settings) -> int:
    """Links to runs outlive the server, so a home keeps to one port, and two homes seldom share it."""
    return settings.operations.mlflow_port or 15000 + zlib.crc32(os.fsencode(home.root)) % 1000


def server_url(home: Home, settings: Settings) -> str:
    return f"http://{settings.operations.host}:{mlflow_port(home, settings)}"


def store_uri(home: Home) -> str:
    return f"sqlite:///{home.mlflow / 'mlflow.db'}"


def has_store(home: Home) -> bool:
    return (home.mlflow / "mlflow.db").exists()
