import shutil
import sys
from datetime import date
from pathlib import Path

import absl.logging
import polars as pl
import pytest
from filelock import FileLock

from learnloop_ml.simulate.business import simulate

pytest_plugins = ["tests.support.server_fixtures", "tests.support.toy_fixtures"]

SIMULATED_AS_OF = date(2025, 3, 10)

# optax logs through absl, which would close pytest's stream when Dagster configures logging under `capsys`.
absl.logging.get_absl_handler().python_handler.stream = sys.__stderr__


def pytest_collection_modifyitems(items):
    """The tests of real servers wait for minutes, so they start early and the other worker goes on meanwhile."""
    items.sort(key=lambda item: item.path.parent.name != "servers")


@pytest.fixture(scope="session")
def session_folder(tmp_path_factory, worker_id):
    """One folder for all of pytest-xdist's workers."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session")
def business():
    return simulate(4000, SIMULATED_AS_OF, days=540)


@pytest.fixture(scope="session")
def new_home(session_folder):
    """Make a home whose dbt project is parsed and whose databases are made already, which saves seconds."""
    from learnloop.dbt.project import Project
    from learnloop.defs.instance import instance_folder
    from learnloop.home import Home
    from learnloop.registry.store import create_store

    template = Home(session_folder / "parsed")
    Project(template, template.settings())
    instance_folder(template, template.settings())
    create_store(template)

    def make(root):
        home = Home(root)
        for name in ("dbt", "dagster", "mlflow"):
            if not (home.root / name).exists():
                shutil.copytree(template.root / name, home.root / name, ignore=shutil.ignore_patterns("*.draft"))
        return home

    return make


@pytest.fixture(scope="session")
def run_tables(new_home, tmp_path_factory):
    """Run the pipeline on tables given as frames or lists of rows, and return its home. Takes seconds."""
    from learnloop.defs.run import run_pipeline

    def run(tables, as_of=None, only=(), overrides=(), home=None):
        folder = tmp_path_factory.mktemp("run")
        (folder / "data").mkdir()
        for name, table in tables.items():
            pl.DataFrame(table, infer_schema_length=None).write_parquet(folder / "data" / f"{name}.parquet")
        home = home or new_home(folder / "home")
        home.remember(folder / "data")
        statuses = run_pipeline(home, as_of, only, overrides, accept_input=True)
        assert {status.name: status.reason for status in statuses if status.state == "failed"} == {}
        return home

    return run


@pytest.fixture(scope="session")
def simulated_home(business, run_tables, new_home, session_folder):
    """Every area, run once on `business`. Read it; never write to it."""
    with FileLock(session_folder / "simulated.lock"):
        home = new_home(session_folder / "simulated")
        if not (done := session_folder / "simulated.done").exists():
            run_tables(business.tables, SIMULATED_AS_OF, home=home)
            done.touch()
    return home


@pytest.fixture(scope="session")
def read_table():
    """Read a published table of a home by its name."""
    from learnloop.home.store import open_last_run

    def read(home, name):
        return pl.read_parquet(open_last_run(home).files(name))

    return read


@pytest.fixture(scope="session")
def datasets():
    folder = Path(__file__).parents[2] / "shared" / "datasets"
    if not folder.is_dir():
        pytest.skip("the evaluation data sets are not beside the checkout")
    return folder
