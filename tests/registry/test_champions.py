import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest

from learnloop.home.manifest import InputManifest
from learnloop.home.status import Status
from learnloop.home.store import Store
from learnloop.home.versions import Node
from learnloop.registry.address import store_uri
from learnloop.registry.store import open_client
from learnloop.registry.training import Trainer
from learnloop.steps import Inputs
from tests.support.toys import constant_fit

DAY = date(2025, 3, 10)


@pytest.fixture
def home(new_home, tmp_path):
    return new_home(tmp_path / "home")


@pytest.fixture
def train(home):
    """Run a fit as of a number of days after DAY. Returns the probability that is served, the alias, and the status."""

    def train(fit, days=0, data="logs", definition="", retrain=True):
        settings = home.settings()
        facts = {"rows": {}, "supplied_columns": [], "last_activity_at": None}
        manifest = InputManifest(as_of=DAY + timedelta(days), versions={"learners": data}, **facts)
        nodes = {
            "raw.learners": Node(kind="raw"),
            "learners": Node(parents=["raw.learners"], settings=definition),
            "toy": Node(kind="model", parents=["learners"]),
        }
        store, status = Store(home, manifest, nodes), Status(name="toy", title="Toy", area="")
        draft = home.root / "draft"
        pl.DataFrame({"learner_id": ["ann-4711"]}).write_parquet(draft)
        store.publish(draft, "learners")
        inputs = Inputs(store, settings, {"learners": ["learner_id"], "toy": ()})
        Trainer(fit, inputs, settings).run(status, retrain)
        alias = open_client(home, settings).get_model_version_by_alias("toy", "champion")
        return inputs.model("toy").probability, int(alias.version), status

    return train


def move_alias(home, version):
    open_client(home, home.settings()).set_registered_model_alias("toy", "champion", str(version))


def test_a_new_fit_is_promoted_unless_it_is_clearly_worse_on_its_own_validation_days(train):
    assert train(constant_fit(0.4))[:2] == (0.4, 1)
    assert train(constant_fit(0.4))[:2] == (0.4, 1)
    assert train(constant_fit(0.397), 7)[:2] == (0.397, 3)
    probability, version, status = train(constant_fit(0.3), 14)
    assert (probability, version, status.trained_as_of) == (0.397, 3, DAY + timedelta(7))
    assert "0.2 against 0.103" in status.notes[-1]
    # The champion's own score is better than this one's 0.2, but on the new days it scores 0.5.
    assert train(constant_fit(0.7, truth=0.9), 21)[:2] == (0.7, 5)


def test_a_model_for_a_later_day_or_other_settings_neither_serves_nor_blocks(train):
    train(constant_fit(0.5), 7)
    assert train(constant_fit(0.2))[:2] == (0.2, 1)
    assert train(constant_fit(0.3), 7, definition="other")[:2] == (0.3, 3)
    assert train(constant_fit(0.3), 8, retrain=False)[:2] == (0.5, 1)


def test_a_champion_yields_if_it_cannot_score_or_cannot_be_compared(train):
    train(constant_fit(0.5, last_day=DAY))
    assert train(constant_fit(0.2), 7)[:2] == (0.2, 2)
    assert train(constant_fit(0.1), 7, data="corrected")[:2] == (0.1, 3)
    probability, version, status = train(constant_fit(0.05, has_validation=False), 14)
    assert (probability, version) == (0.05, 4)
    assert "baseline" in status.warnings[0]


@pytest.mark.parametrize("retrain", [False, True])
def test_moving_the_alias_rolls_back_until_a_fit_on_newer_data(train, home, retrain):
    train(constant_fit(0.4))
    assert train(constant_fit(0.5), 7)[:2] == (0.5, 2)
    move_alias(home, 1)
    probability, version, status = train(constant_fit(0.5), 7, retrain=retrain)
    assert (probability, version, status.trained_as_of) == (0.4, 1, DAY)
    assert "moved to version 1" in status.notes[-1]
    assert train(constant_fit(0.5), 7)[:2] == (0.4, 1)
    assert train(constant_fit(0.5), 8, retrain=False)[:2] == (0.4, 1)
    assert train(constant_fit(0.45), 14)[0] == 0.45


@pytest.mark.parametrize(
    ("first", "why"),
    [({"definition": "old"}, "other code, feature definitions or settings"), ({}, "raised KeyError")],
)
def test_the_run_says_why_the_version_with_the_alias_cannot_score(train, home, first, why):
    train(constant_fit(0.4, last_day=DAY), **first)
    train(constant_fit(0.5), 7)
    move_alias(home, 1)
    probability, version, status = train(constant_fit(0.5), 8, retrain=False)
    assert probability == 0.5 and version > 1
    assert "version 1, which cannot score" in status.warnings[0] and why in status.warnings[0]


def test_a_champion_whose_files_are_lost_is_trained_again(train, home):
    train(constant_fit(0.4))
    shutil.rmtree(home.mlflow / "artifacts" / "toy" / "models")
    assert train(constant_fit(0.3), retrain=False)[:2] == (0.3, 2)


def test_a_run_has_its_inputs_times_tables_and_why_a_candidate_is_missing(train, home):
    fit = constant_fit(0.4)
    extras = {"tables": {"bins": pl.DataFrame({"day": [DAY], "rate": [0.5]})}, "left_out": {"forest": "too few rows"}}
    train(replace(fit, run=lambda inputs: replace(fit.run(inputs), **extras)))
    client = open_client(home, home.settings())
    run = client.get_run(client.get_model_version("toy", "1").run_id)
    (learners,) = run.inputs.dataset_inputs
    assert '{"name": "learner_id", "type": "string"}' in learners.dataset.schema
    assert run.info.end_time - run.info.start_time == pytest.approx(1000 * run.data.metrics["training_seconds"], abs=1)
    assert "forest was left out: too few rows." in run.data.tags["mlflow.note.content"]
    assert "bins.json" in run.data.tags["mlflow.loggedArtifacts"]
    assert "learnloop==" in next(home.mlflow.rglob("requirements.txt")).read_text()


def test_a_fit_is_a_run_with_a_child_per_candidate_and_a_model_that_loads_elsewhere(train, home):
    url = train(constant_fit(0.4))[2].run_url
    client = open_client(home, home.settings())
    runs = {run.info.run_name: run for run in client.search_runs([client.get_experiment_by_name("toy").experiment_id])}
    parent = runs.pop(str(DAY))
    assert f"/runs/{parent.info.run_id}" in url
    assert {"as_of": str(DAY), "winner": "constant"}.items() <= parent.data.params.items()
    assert {name: set(run.data.metrics) for name, run in runs.items()} == dict.fromkeys(
        ["constant", "naive"], frozenset({"error", "hits_at_10"})
    )
    assert {run.data.tags["mlflow.parentRunId"] for run in runs.values()} == {parent.info.run_id}
    (page,) = home.mlflow.rglob("charts.html")
    assert "Plotly.newPlot" in page.read_text() and "<script src" not in page.read_text()
    assert not any(b"ann-4711" in path.read_bytes() for path in home.mlflow.rglob("*") if path.is_file())

    program = f"""
import learnloop, mlflow, pandas
mlflow.set_tracking_uri({store_uri(home)!r})
model = mlflow.pyfunc.load_model("models:/toy@champion")
print(model.predict({{"learners": pandas.DataFrame({{"learner_id": ["y", "x"]}})}})["chances"].rows())
"""
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=Path(__file__).parents[2]
    )
    assert loaded.stdout == "[('x', 0.4), ('y', 0.4)]\n", loaded.stderr
