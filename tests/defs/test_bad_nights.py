"""Whole runs that go wrong, and the nights after them."""

import re
import shutil
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import polars as pl
import pytest

from learnloop.cli.main import main
from learnloop.defs.run import run_pipeline
from learnloop.home import Home
from learnloop.home.runs import read_runs
from learnloop.home.store import open_last_run
from learnloop.registry.address import server_url
from learnloop.steps import Result, Step, Table
from learnloop.util.errors import UserError
from tests.support.nights import TONIGHT, export, notice, school, webhook, without_notice
from tests.support.toys import SCORES, constant_fit, everyone, files_with, step


def test_a_stopped_run_keeps_the_results_and_is_told_of_once(new_home, tmp_path, monkeypatch, capsys):
    home, data = new_home(tmp_path / "home"), tmp_path / "data"
    home.default_config.write_text("operations.stale_after_days = 9999")
    first_day = TONIGHT - timedelta(20)

    def learnloop(*arguments):
        capsys.readouterr()
        return main([*map(str, arguments), "--home", str(home.root)]), "".join(capsys.readouterr())

    def run(*options):
        return learnloop("run", data, "--only", "features", *options)

    with webhook() as hook:
        monkeypatch.setenv("LEARNLOOP_ALERT_URLS", hook.address)
        export(tables := school(TONIGHT, first_day), data)
        assert run()[0] == learnloop("status")[0] == 0
        report = home.report.read_text()

        erased = pl.DataFrame({"learner_id": ["pupil-0007"]})
        export(tables | {"contracts": tables["contracts"].head(40), "erasures": erased}, data)
        code, said = run("--set", "features.grace_days=7")
        assert code == 1 and "contracts has lost 40 of the 79 rows" in said
        assert without_notice(home) == report
        assert "contracts has lost" in notice(home) and f"as of {TONIGHT}" in notice(home)
        assert len(pl.read_parquet(open_last_run(home).files("learners"))) == 79
        assert files_with("pupil-0007", home.root) == []
        assert read_runs(home).why_not_to_act() == "the last run was stopped by its input"
        code, said = learnloop("status", "--alert")
        assert code == 1 and "contracts has lost" in said and f"last good run was as of {TONIGHT}" in said

        # A folder that is not mounted fails before any step does.
        shutil.rmtree(data)
        assert run()[0] == 1 and "There is no folder" in notice(home)

        export(school(TONIGHT + timedelta(1), first_day), data)
        assert run()[0] == learnloop("status", "--alert")[0] == 0
        assert notice(home) == ""
        titles = ["a run was stopped by its input", "a run failed", "recovered"]
        assert [alert["title"] for alert in hook.alerts] == [f"learnloop: {title}" for title in titles]
        assert "contracts has lost" in hook.alerts[0]["message"] and "pupil-" not in repr(hook.alerts)


def test_a_report_outlasts_a_failure_and_a_look_back_leaves_no_trace_in_the_history(run_steps, toy_home):
    def risks(inputs):
        return Result({"reengagement": everyone(inputs).rename({"chance": "p_active_7d"})})

    home, days = toy_home, [date(2025, 3, 4), date(2025, 3, 5), date(2025, 3, 6)]
    scoring = Step("score", "Score", ["learners"], [Table("reengagement", "", ["learner_id"])], risks)
    steps = [scoring, step("fragile", everyone)]
    run_steps(steps, as_of=days[0])
    report = home.report.read_text()

    run_steps([scoring, step("fragile", lambda inputs: {}["ann-4711"])], as_of=days[1])
    assert without_notice(home) == report
    assert re.search(f"fragile: KeyError.*as of {days[0]}", notice(home)) and "ann-4711" not in notice(home)

    run_steps(steps, as_of=days[0] - timedelta(9))
    assert "look back" in notice(home) and "look back" in read_runs(home).why_not_to_act()

    run_steps(steps, as_of=days[2])
    assert notice(home) == "" and without_notice(home) != report and read_runs(home).why_not_to_act() is None
    assert sorted(path.stem for path in (home.history / "reengagement").iterdir()) == list(map(str, days))


def test_a_copy_with_damaged_files_mends_itself_and_leaves_its_original_alone(run_steps, toy_home, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in toy_home.root.rglob("*") if path.is_file()}

    toy_home.remember(shutil.move(toy_home.data(), toy_home.root / "exports"))
    run_steps([constant_fit(0.4), SCORES])
    before = contents()
    copy = Home(shutil.copytree(toy_home.root, tmp_path / "a copy"))
    assert copy.data() == copy.root / "exports"
    patterns = ["mlflow/**/*.pickle", "models/*", "status/*", "versions/*.json", "runs.json", "intake/*.*"]
    patterns += [f"{folder}/**/*.*" for folder in ("raw", "baseline", "features", "outputs")]
    for pattern in patterns:
        paths = list(copy.root.glob(pattern))
        assert paths, pattern
        for path in paths:
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    statuses = {status.name: status for status in run_pipeline(copy, areas=["toys"], retrain=False)}
    assert read_runs(copy).why_not_to_act() is None
    assert pl.read_parquet(copy.outputs / "chances.parquet")["chance"].to_list() == [0.4] * 3
    assert statuses["toy"].run_url.startswith(server_url(copy, copy.settings()))
    assert contents() == before
    with closing(sqlite3.connect(copy.mlflow / "mlflow.db")) as db:
        assert toy_home.root.as_uri() not in "".join(db.iterdump())


def test_a_home_that_moves_with_its_data_finds_it(tmp_path):
    (tmp_path / "old" / "data").mkdir(parents=True)
    Home(tmp_path / "old" / "home").remember(tmp_path / "old" / "data")
    shutil.copytree(tmp_path / "old", tmp_path / "new")
    assert Home(tmp_path / "new" / "home").data() == tmp_path / "old" / "data"
    shutil.rmtree(tmp_path / "old")
    assert Home(tmp_path / "new" / "home").data() == tmp_path / "new" / "data"


@pytest.mark.parametrize("content", [b"", b'{"salt": "12', b"SQLite format 3\0" + bytes(200)])
@pytest.mark.parametrize(
    "name",
    ["erasures.json", "home.json", "history/scores.parquet", "mail/ledger.sqlite", "mail/secret", "mlflow/mlflow.db"],
)
def test_a_damaged_record_stops_the_run_by_name(name, content, tmp_path, capsys):
    (path := tmp_path / "home" / name).parent.mkdir(parents=True)
    path.write_bytes(content)
    assert main(["run", str(tmp_path), "--home", str(tmp_path / "home")]) == 1
    assert re.search(f"{name}, .* is damaged. Restore it", capsys.readouterr().err)
    assert path.read_bytes() == content


def test_erasures_that_have_gone_missing_stop_the_run(tmp_path):
    home = Home(tmp_path)
    home.versions.mkdir()
    (home.versions / "erasures.done").write_text("a digest")
    with pytest.raises(UserError, match=r"erasures\.json, .* is missing"):
        run_pipeline(home)
