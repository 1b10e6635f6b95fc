"""The Dagster instance of a home: in SQLite for one machine, or in PostgreSQL for a cluster."""

import json
from pathlib import Path
from typing import Any

import dagster as dg

from learnloop.defs.services import POSTGRES_URL
from learnloop.defs.workspace import WHOLE_RUN
from learnloop.home import Home
from learnloop.settings import Settings
from learnloop.util.files import write_text


def instance_folder(home: Home, settings: Settings, on_cluster: bool = False) -> Path:
    """The folder for DAGSTER_HOME, with its configuration brought up to date and its databases made."""
    folder = home.dagster / "cluster" if on_cluster else home.dagster
    storage = {"storage": {"postgres": {"postgres_url": {"env": POSTGRES_URL}}}} if on_cluster else _sqlite(folder)
    with home.lock("dagster"):
        if not on_cluster and not (folder / "history").exists():
            # A kill while the databases are made would leave some that Dagster takes for whole.
            with home.scratch() as scratch:
                dg.DagsterInstance.local_temp(str(scratch), _sqlite(scratch)).dispose()
                folder.mkdir(exist_ok=True)
                for name in ("schedules", "history"):
                    if not (folder / name).exists():
                        (scratch / name).replace(folder / name)
        # JSON is YAML.
        write_text(folder / "dagster.yaml", json.dumps(_common(settings) | storage, indent=1))
    return folder


def open_instance(home: Home, settings: Settings | None = None, on_cluster: bool = False) -> dg.DagsterInstance:
    return dg.DagsterInstance.from_config(str(instance_folder(home, settings or home.settings(), on_cluster)))


def _sqlite(folder: Path) -> dict[str, Any]:
    config = {"base_dir": str(folder / "history" / "runs")}
    return {"event_log_storage": {"module": "learnloop.defs.event_log", "class": "EventLog", "config": config}}


def _common(settings: Settings) -> dict[str, Any]:
    one_at_a_time = [{"key": key, "value": value, "limit": 1} for key, value in WHOLE_RUN.items()]
    runs = {"max_concurrent_runs": settings.operations.runs_at_once, "tag_concurrency_limits": one_at_a_time}
    return {
        "instance_class": {"module": "learnloop.defs.backfills", "class": "Instance"},
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "concurrency": {"runs": runs},
        # A run takes seconds to submit and to launch, and by default they take turns.
        "backfills": {"use_threads": True, "num_submit_workers": settings.operations.runs_at_once},
        "run_queue": {"dequeue_use_threads": True, "dequeue_interval_seconds": 2},
        # A step that raised would raise again; one that was killed gets another go.
        "run_retries": {"enabled": True, "max_retries": 2, "retry_on_asset_or_op_failure": False},
        # What libraries print may quote the data, and Dagster's logs are never erased.
        "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
        "retention": {"sensor": {"purge_after_days": 7}, "schedule": {"purge_after_days": 90}},
    }
