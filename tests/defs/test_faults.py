import errno
import json
import os
import signal
import subprocess
import sys
import time
from datetime import date

import polars as pl
import pytest

from learnloop.defs.instance import open_instance
from learnloop.home import FORMAT_VERSION, Home
from learnloop.home.runs import read_runs
from learnloop.home.status import read_status
from learnloop.upkeep.pruning import prune
from learnloop.util.errors import UserError
from tests.support.toys import SCORES, constant_fit, everyone, files_with, step


def test_a_failure_stops_only_what_needs_it_and_keeps_the_last_good_tables(run_steps, toy_home, monkeypatch):
    names = ["broken", "invalid", "too_large"]
    run_steps([step(name, everyone) for name in names], as_of=date(2025, 2, 10))
    before = {name: (toy_home.outputs / f"{name}.parquet").read_bytes() for name in names}
    toy_home.report.unlink()

    def write_half(frame, path, write=pl.DataFrame.write_parquet, **options):
        if "too_large" in path.name:
            path.write_bytes(b"PAR1")
            raise OSError(errno.ENOSPC, "No space left on device")
        write(frame, path, **options)

    monkeypatch.setattr(pl.DataFrame, "write_parquet", write_half)
    statuses = run_steps(
        [
            step("broken", lambda inputs: {}[everyone(inputs)["learner_id"][0]]),
            step("invalid", lambda inputs: everyone(inputs, float("nan"))),
            step("too_large", everyone),
            step("child", everyone, ["learners", "broken"]),
            step("grandchild", everyone, ["learners", "child"]),
            step("tolerant", lambda inputs: everyone(inputs, float("broken" in inputs)), optional=["broken", "child"]),
            step("apart", everyone),
        ]
    )

    states = {name[6:]: (each.state, each.blocked_by) for name, each in statuses.items() if name.startswith("write_")}
    assert states == {
        **dict.fromkeys(names, ("failed", None)),
        **dict.fromkeys(["child", "grandchild"], ("skipped", "write_broken")),
        **dict.fromkeys(["tolerant", "apart"], ("ran", None)),
    }
    assert pl.read_parquet(toy_home.outputs / "tolerant.parquet")["chance"].to_list() == [0, 0, 0]
    assert {name: (toy_home.outputs / f"{name}.parquet").read_bytes() for name in names} == before
    assert list(statuses)[-1] == "report" and toy_home.report.exists()
    runs = read_runs(toy_home)
    assert (runs.last.state, runs.last_good.as_of) == ("failed", date(2025, 2, 10))
    assert len(runs.last.problems) == 3 and "ann-4711" not in repr(runs)
    assert "No space left" in statuses["write_too_large"].reason
    assert "ann-4711" in statuses["write_broken"].reason
    assert files_with("ann-4711", toy_home.dagster) == []
    with open_instance(toy_home) as instance:
        logged = [event for run in instance.get_runs() for event in instance.all_logs(run.run_id)]
    assert "KeyError" in repr(logged) and "ann-4711" not in repr(logged)


def test_an_interrupt_stops_the_run_even_if_a_library_takes_it_for_an_error(run_steps, toy_home):
    def swallow(inputs):
        try:
            signal.raise_signal(signal.SIGINT)
        except BaseException:
            raise RuntimeError("a callback failed") from None

    with pytest.raises(KeyboardInterrupt):
        run_steps([step("stopped", swallow), step("later", everyone, optional=["stopped"])])
    assert read_status(toy_home, "write_stopped").reason == "it was interrupted"
    assert not (toy_home.outputs / "later.parquet").exists()


def test_old_charts_and_backtests_are_pruned_and_recent_ones_kept(tmp_path):
    home = Home(tmp_path)
    pages = {days: home.mlflow / f"artifacts/toy/run{days}/artifacts/charts.html" for days in (89, 91)}
    for days, page in pages.items():
        page.parent.mkdir(parents=True)
        page.touch()
        os.utime(page, (0, time.time() - days * 86_400))
    for day in range(1, 8):
        (home.backtests / f"2025-01-0{day}").mkdir(parents=True)
    prune(home, "")
    assert [days for days, page in pages.items() if page.exists()] == [89]
    assert sorted(path.name[-1] for path in home.backtests.iterdir()) == list("34567")


def test_a_daily_run_trains_only_what_has_no_model_or_one_that_cannot_score(run_steps, toy_home):
    calls, days = [], [date(2025, 3, 4), date(2025, 3, 5), date(2025, 3, 6)]
    for day, probability, last_day, served in zip(
        days, (0.2, 0.5, 0.3), (days[1], None, None), (0.2, 0.2, 0.3), strict=True
    ):
        statuses = run_steps(
            [constant_fit(probability, last_day=last_day, calls=calls), SCORES], as_of=day, retrain=False
        )
        assert pl.read_parquet(toy_home.outputs / "chances.parquet")["chance"][0] == served
        assert statuses["toy"].comparison.score == pytest.approx(0.5 - served)
    assert calls == [days[0], days[2]]


def test_what_a_killed_process_was_writing_is_never_seen_and_is_pruned(tmp_path):
    home = Home(tmp_path)
    program = """
import os, signal, sys
from learnloop.util.files import replacing, write_text
from learnloop.home import Home
home = Home(sys.argv[1])
write_text(home.outputs / "table.parquet", "whole")
with home.scratch() as scratch, replacing(home.outputs / "table.parquet") as draft:
    (scratch / "spill").touch()
    draft.write_text("ha")
    os.utime(draft, (0, 0))
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", program, tmp_path]).returncode == -9
    assert [path.read_text() for path in home.outputs.glob("*.parquet")] == ["whole"]
    with home.scratch() as in_use:
        prune(home, "")
        assert [path for path in in_use.parent.iterdir() if path.is_dir()] == [in_use]
    assert [path.name for path in home.outputs.iterdir()] == ["table.parquet"]


@pytest.mark.parametrize("name", ["why?", "my%20school"])
def test_a_home_whose_databases_would_land_elsewhere_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="cannot contain"):
        Home(tmp_path / name)


def test_a_newer_home_is_refused(tmp_path):
    (tmp_path / "home.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1, "data": {"new": "shape"}}))
    with pytest.raises(UserError, match="upgrade learnloop"):
        Home(tmp_path)
