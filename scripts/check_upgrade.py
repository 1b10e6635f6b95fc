"""Writes a home with an earlier commit, and opens it with this checkout.

python -m scripts.check_upgrade COMMIT
"""

import os
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import mlflow

from learnloop.defs.instance import open_instance
from learnloop.home import Home
from learnloop.registry.address import store_uri
from tests.support.product import AS_OF, LEARNLOOP, differences, learnloop, tables, write_data


def write_old_home(commit: str, folder: Path) -> Home:
    (source := folder / "source").mkdir()
    archive = subprocess.run(["git", "archive", commit], check=True, capture_output=True).stdout
    subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    old_code = os.environ | {"PYTHONPATH": f"{source / 'orchestration'}:{source / 'ml'}"}
    data, home = write_data(folder / "data", learners=3000), Home(folder / "home")
    command = [*LEARNLOOP, "run", data, "--home", home.root, "--as-of", str(AS_OF - timedelta(14))]
    subprocess.run(command, env=old_code, check=True, capture_output=True)
    return home


def records(home: Home) -> set[str]:
    """The ids of its Dagster runs and MLflow runs."""
    mlflow.set_tracking_uri(store_uri(home))
    with open_instance(home) as instance:
        return {*instance.get_run_ids(), *mlflow.search_runs(search_all_experiments=True)["run_id"]}


def check_upgrade(commit: str, folder: Path) -> None:
    home = write_old_home(commit, folder)
    old_records = records(home)
    old_history = set(home.history.glob("*/*.parquet"))
    learnloop("run", home.data(), "--home", home.root, "--no-retrain")
    learnloop("explain", "L0001", "--home", home.root)
    learnloop("run", home.data(), "--home", folder / "new", "--only", "features")
    new, upgraded = tables(folder / "new"), tables(home.root)
    assert differences({name: upgraded[name] for name in new}, new) == []
    assert old_history < set(home.history.glob("*/*.parquet"))
    assert old_records < records(home)
    assert "outputs/risk_outcomes.parquet" in upgraded, "the risks that the old release published were not scored"
    print(f"Its {len(old_records)} runs are kept, and a daily run equals a new home's.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check_upgrade(sys.argv[1], Path(scratch))
