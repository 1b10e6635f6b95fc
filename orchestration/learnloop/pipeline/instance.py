"""The Dagster instance of a home."""

import dagster as dg

from learnloop.files import write_text
from learnloop.home import Home

DEFAULT_CONFIG = """\
telemetry:
  enabled: false
"""


def open_instance(home: Home) -> dg.DagsterInstance:
    if not (config := home.dagster / "dagster.yaml").exists():
        write_text(config, DEFAULT_CONFIG)
    return dg.DagsterInstance.from_config(str(home.dagster))
