"""Runs on two Celery workers, with PostgreSQL and Redis on loopback, and compares the outputs with a local run's.

scripts/check_cluster.sh installs what this needs, and calls it.
"""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dagster import DagsterEventType, DagsterInstance

from learnloop.defs.services import reach_services
from tests.support.product import LEARNLOOP, differences, free_port, learnloop, serving, tables, wait_for, write_data


@contextmanager
def services() -> Iterator[dict[str, str]]:
    """Both servers, for as long as the block lasts. PostgreSQL refuses to run as root."""
    binaries = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if os.geteuid() == 0 else None
    postgres, redis = str(free_port()), str(free_port())
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        if user:
            shutil.chown(folder, user)
        quietly = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "user": user}
        subprocess.run(
            [binaries / "initdb", "-D", "db", "-U", "learnloop", "-A", "trust", "-E", "UTF8"], check=True, **quietly
        )
        for command in (
            [binaries / "postgres", "-D", "db", "-h", "127.0.0.1", "-p", postgres, "-k", ""],
            ["redis-server", "--bind", "127.0.0.1", "--port", redis, "--save", ""],
        ):
            stack.callback(stack.enter_context(subprocess.Popen(command, **quietly)).send_signal, signal.SIGINT)
        ready = [binaries / "pg_isready", "-h", "127.0.0.1", "-p", postgres]
        wait_for("PostgreSQL", lambda: subprocess.run(ready, **quietly).returncode == 0, 120)
        yield {
            "LEARNLOOP_POSTGRES_URL": f"postgresql://learnloop@127.0.0.1:{postgres}/postgres",
            "LEARNLOOP_REDIS_URL": f"redis://127.0.0.1:{redis}/0",
        }


@contextmanager
def joined_worker(home: Path) -> Iterator[None]:
    """As another machine would start it."""
    with subprocess.Popen([*LEARNLOOP, "worker", "--home", home], stdout=subprocess.DEVNULL) as worker:
        try:
            yield
        finally:
            worker.send_signal(signal.SIGINT)
    assert worker.returncode == 0


def deliveries(instance: DagsterInstance, run_id: str) -> list[tuple[str, int]]:
    """Each step that a worker took, with that worker's process id."""
    events = instance.all_logs(run_id, of_type=DagsterEventType.ENGINE_EVENT)
    facts = [(event.step_key, event.dagster_event.engine_event_data.metadata.get("Celery worker")) for event in events]
    return [(step, int(re.findall(r"\d+", worker.text)[0])) for step, worker in facts if worker]


def check_cluster(folder: Path) -> None:
    home = folder / "home"
    learnloop("run", write_data(folder / "data"), "--home", home)
    expected, fits = tables(home), len(list((home / "mlflow").rglob("MLmodel")))
    # Leave the cluster nothing but the list of cohorts.
    for path in [*home.glob("features/**/*.parquet"), *home.glob("versions/*.version"), *home.glob("versions/*/*")]:
        if path.name != "cohorts.parquet":
            path.unlink()
    for name in ("outputs", "models", "status"):
        shutil.rmtree(home / name)
    (home / "learnloop.toml").write_text(f"[operations]\nworker_timeout_seconds = 90\nmlflow_port = {free_port()}\n")

    with serving(home, "cluster", "--workers", "1") as server, joined_worker(home):
        reach_services()
        instance = DagsterInstance.from_config(str(home / "dagster" / "cluster"))
        wait_for("the sensor to add the cohorts", lambda: instance.get_dynamic_partitions("cohort"))
        groups = {node["groupName"] for node in server.ask("{ assetNodes { groupName } }")}
        backfill = server.backfill(groups, partitioned_only=False)

        def first_cohort_step() -> tuple[str, int] | None:
            taken = ((run.run_id, *each) for run in instance.get_runs() for each in deliveries(instance, run.run_id))
            return next(((run_id, pid) for run_id, step, pid in taken if step == "cohort_features"), None)

        victim_run, worker = wait_for("a worker to take a range of cohorts", first_cohort_step, every=0.3)
        os.killpg(worker, signal.SIGKILL)
        runs = server.finished(backfill)

        taken = [each for run in runs for each in deliveries(instance, run["id"])]
        assert Counter(step for step, _ in deliveries(instance, victim_run))["cohort_features"] >= 2
        spread = Counter(pid for step, pid in taken if step == "cohort_features" and pid != worker)
        assert len(spread) >= 2, spread
        assert "Postgres" in type(instance.run_storage).__name__
        instance.dispose()

    assert differences(tables(home), expected) == []
    assert len(list((home / "mlflow").rglob("MLmodel"))) == 2 * fits, "a worker's fit did not reach the MLflow server"
    print(f"{len(runs)} runs sent {len(taken)} steps to workers, which took {sorted(spread.values())} cohort ranges.")
    print(f"The killed worker's step was retried, and all {len(expected)} files equal a local run's.")


if __name__ == "__main__":
    with services() as addresses, tempfile.TemporaryDirectory() as folder:
        os.environ.update(addresses)
        check_cluster(Path(folder))
