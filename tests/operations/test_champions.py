import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest

from learnloop.intake.snapshot import Snapshot
from learnloop.pipeline.training import Trainer
from learnloop.status import Status
from learnloop.steps import Inputs
from learnloop.store import Store
from learnloop.tracking.address import store_uri
from learnloop.tracking.store import open_client
from tests.operations.toys import constant_fit

DAY = date(2025, 3, 10)


@pytest.fixture
def home(new_home, tmp_path):
    return new_home(tmp_path / "home")


@pytest.fixture
def train(home):
    """Train as of a number of days after DAY. Returns the chance that is then served, the alias, and the status."""

    def train(fit, days=0, data="logs", overrides=()):
        settings = home.settings(overrides)
        facts = {"rows": {}, "supplied_columns": [], "last_activity_at": None}
        snapshot = Snapshot(as_of=DAY + timedelta(days), fingerprint=data, **facts)
        store = Store(home, snapshot.stamp(settings))
        pl.DataFrame({"learner_id": ["ann-4711"]}).write_parquet(draft := home.root / "draft")
        store.publish(draft, "learners")
        inputs = Inputs(store, snapshot, settings, {"learners": ["learner_id"], "toy": ()})
        Trainer(fit, inputs, {"churn"}, "").train(status := Status(name="toy", title="", area=""))
        alias = open_client(home, settings).get_model_version_by_alias("toy", "champion")
        return inputs.model("toy").chance, int(alias.version), status

    return train


def test_a_challenger_takes_the_alias_only_by_winning_under_its_own_judge(train):
    assert train(constant_fit(0.4))[:2] == (0.4, 1)
    assert train(constant_fit(0.4))[:2] == (0.4, 1)
    assert train(constant_fit(0.4), 7)[:2] == (0.4, 1)
    chance, version, status = train(constant_fit(0.3), 14)
    assert (chance, version, status.trained_as_of) == (0.4, 1, DAY)
    assert "0.2 against 0.1" in status.notes[-1]
    # The champion's own score of 0.1 is better than this one's 0.2, but on the new days it scores 0.5.
    assert train(constant_fit(0.7, truth=0.9), 21)[:2] == (0.7, 5)


def test_a_model_for_a_later_day_or_other_settings_neither_serves_nor_blocks(train):
    train(constant_fit(0.5), 7)
    assert train(constant_fit(0.2))[:2] == (0.2, 2)
    assert train(constant_fit(0.3), 7, overrides=["features.grace_days=7"])[:2] == (0.3, 3)
    assert train(constant_fit(0.3), 8)[:2] == (0.5, 1)


def test_a_champion_yields_if_it_cannot_score_or_cannot_be_compared(train):
    train(constant_fit(0.5, last_day=DAY))
    assert train(constant_fit(0.2), 7)[:2] == (0.2, 2)
    assert train(constant_fit(0.2), 7, data="corrected")[:2] == (0.2, 3)
    chance, version, status = train(constant_fit(0.05, has_trial=False), 14)
    assert (chance, version) == (0.05, 4)
    assert "baseline" in status.warnings[0]


def test_a_fit_is_a_run_with_a_child_per_candidate_and_a_model_that_loads_elsewhere(train, home):
    url = train(constant_fit(0.4))[2].run_url
    client = open_client(home, home.settings())
    runs = {run.info.run_name: run for run in client.search_runs([client.get_experiment_by_name("toy").experiment_id])}
    parent = runs.pop(str(DAY))
    assert f"/runs/{parent.info.run_id}" in url
    assert {"as_of": str(DAY), "data_fingerprint": "logs", "winner": "constant"}.items() <= parent.data.params.items()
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
