"""Properties of a run of every area."""

import os
import shutil
import subprocess
import sys
from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from learnloop.cli.main import main
from learnloop.home import Home
from learnloop.settings.schema import TABLES
from learnloop.util.frames import scan
from learnloop_ml.simulate.business import simulate
from tests.conftest import SIMULATED_AS_OF as AS_OF

CONTRACT_OUTPUTS = {
    *["recommendations", "reengagement", "send_times", "subscriber_risk", "new_learner_risk", "subscriber_ledger"],
    *["retention_fits", "retention_curves", "habit_curves", "contact_plan"],
}
ABOUT_WHOLE_FILES = {"intake_files", "rejected_rows"}


def assert_same_outputs(first, second):
    names, others = ({path.stem for path in home.outputs.glob("*.parquet")} for home in (first, second))
    assert names == others >= CONTRACT_OUTPUTS
    differences = {}
    for name in sorted(names - ABOUT_WHOLE_FILES):
        left, right = (scan(home.outputs / f"{name}.parquet").collect() for home in (first, second))
        try:
            assert_frame_equal(left, right, rel_tol=1e-6, abs_tol=1e-9)
        except AssertionError as difference:
            differences[name] = str(difference).splitlines()[0]
    assert not differences, "\n".join(map(str, differences.items()))


def with_a_future(past):
    """Add three months of later rows, and later values inside earlier rows."""
    later = simulate(4600, AS_OF + timedelta(90), days=630, seed=1).tables
    # A refusal is the one thing that counts whatever its date, and a later sibling's would reach the address.
    later["learners"] = later["learners"].with_columns(contact_allowed=True)
    whole = {}
    for name, table in past.items():
        future = later[name].filter(pl.col(TABLES[name].happened_at) >= AS_OF)
        whole[name] = pl.concat(
            [table, future.join(table, on="learner_id", how="anti") if name == "learners" else future]
        )
    is_cut_short = (pl.col("starts_at") < AS_OF) & (pl.col("ends_at") > AS_OF) & (pl.int_range(pl.len()) % 2 == 0)
    whole["contracts"] = whole["contracts"].with_columns(
        pl.col("cancel_requested_at").fill_null(pl.when(is_cut_short).then(AS_OF)),
        ended_at=pl.when(is_cut_short).then(AS_OF),
    )
    unpublished = past["content"].head(5).with_columns(pl.col("content_id") + "-new", published_at=AS_OF)
    return whole | {"content": pl.concat([past["content"], unpublished])}


def test_as_of_on_the_whole_logs_equals_a_run_on_logs_cut_at_that_day(business, run_tables, request):
    whole = with_a_future(business.tables)
    assert all(len(whole[name]) > len(table) for name, table in business.tables.items() if name != "offers")
    assert_same_outputs(run_tables(whole, AS_OF), request.getfixturevalue("simulated_home"))


def test_a_second_run_in_another_process_agrees(simulated_home, tmp_path):
    home = Home(tmp_path / "l'école [old] 100% #2" / "year=2024")
    shutil.copytree(simulated_home.dbt, home.dbt)
    command = ["run", simulated_home.data(), "--home", home.root, "--as-of", str(AS_OF)]
    environment = os.environ | {"TZ": "Pacific/Auckland"}
    (elsewhere := tmp_path / "elsewhere").mkdir()
    run = subprocess.run(
        [sys.executable, "-m", "learnloop", *command], capture_output=True, text=True, env=environment, cwd=elsewhere
    )

    assert run.returncode == 0, run.stdout + run.stderr
    assert "against its baseline" in run.stdout and str(home.report) in run.stdout
    assert not list(elsewhere.iterdir())
    assert_same_outputs(home, simulated_home)


def test_explain_tells_one_subscribers_story(simulated_home, read_table, capsys):
    learner = read_table(simulated_home, "subscriber_risk")["learner_id"][0]
    first = read_table(simulated_home, "recommendations").filter(learner_id=learner, rank=1)
    assert main(["explain", learner, "--home", str(simulated_home.root)]) == 0
    story = capsys.readouterr().out
    assert all(
        part in story for part in ["Paid from", "Type", "leaving within 30 days", "Best time", first["reason"].item()]
    )


def test_a_later_run_with_other_settings_marks_or_hides_the_old_results_and_can_be_explained(
    simulated_home, tmp_path, capsys
):
    home = Home(shutil.copytree(simulated_home.root, tmp_path / "home", ignore=shutil.ignore_patterns("mlflow")))
    run = ["run", str(home.data()), "--home", str(home.root), "--as-of", str(AS_OF), "--only", "features"]
    assert main(run) == 0
    assert "Renewal risk" in home.diagnostics.read_text()
    assert main([*run, "--set", "features.grace_days=7"]) == 0
    assert "the fuller one was kept" in home.report.read_text()
    home.report.unlink()
    assert main([*run, "--set", "features.grace_days=7"]) == 0
    assert "Renewal risk" not in home.diagnostics.read_text()

    capsys.readouterr()
    assert main(["explain", "L0001", "--home", str(home.root)]) == 0
    story = capsys.readouterr().out
    # The grace period is part of the habit model's definition, and no part of the recommender's.
    assert "Signed up" in story and "Recommendations" in story and "a session on the next day" not in story


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "no-such-folder"], "no-such-folder"),
        (["run", ".", "--set", "features.grace_days=-1"], "grace_days"),
        (["explain", "someone"], "has no data yet"),
        (["demo", "--learners", "0"], "at least one learner"),
    ],
)
def test_a_mistake_gets_one_sentence(arguments, cause, tmp_path, capsys):
    assert main([*arguments, "--home", str(tmp_path)]) == 1
    message = capsys.readouterr().err
    assert cause in message and message.count("\n") == 1
