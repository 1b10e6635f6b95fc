from datetime import date

import polars as pl

from learnloop import areas
from learnloop.areas.operations.outcomes import archive_risks
from learnloop.cli.main import main
from learnloop.home.status import Status
from learnloop.mail.ledger import open_ledger
from learnloop.steps import Area
from tests.support.toys import SCORES, constant_fit, everyone, files_with, step


def contents(home):
    return {
        path: path.read_bytes() for path in home.root.rglob("*") if path.is_file() and "backtests" not in path.parts
    }


def test_a_backtest_touches_nothing_else_and_an_erasure_reaches_it_and_all_the_rest(run_steps, toy_home, monkeypatch):
    home = toy_home
    run_steps([constant_fit(0.4), SCORES, step("left_behind", everyone)])
    before = contents(home)
    monkeypatch.setattr(areas, "load_areas", lambda: {"toys": Area("Toys", 0, [constant_fit(0.5), SCORES])})
    assert main(["backtest", "--home", str(home.root), "--runs", "2", "--every", "20"]) == 0

    assert contents(home) == before
    (backtest,) = home.backtests.iterdir()
    days = [date(2025, 1, 23), date(2025, 2, 12)]
    assert pl.read_parquet(backtest / "results.parquet").select("as_of", "score").rows() == [(day, 0) for day in days]
    assert [len(pl.read_parquet(backtest / "days" / str(day) / "chances.parquet")) for day in days] == [1, 2]

    ann = pl.DataFrame({"learner_id": ["ann-4711"], "p_active_7d": 0.5, "message_id": "m", "reason": "r"})
    archive_risks(home, days[0], {"reengagement": ann})
    with open_ledger(home) as ledger:
        ledger.claim(ann, days[0])
    home.outbox.mkdir()
    ann.write_csv(home.outbox / "plan.csv")
    pl.DataFrame({"learner_ids": ["ann-4711 bob-4712"]}).write_parquet(home.outputs / "outbox.parquet")
    (home.root / "scratch" / "killed").mkdir()
    ann.write_csv(home.root / "scratch" / "killed" / "rows.csv")
    ann.write_csv(home.outputs / ".half.parquet.0.draft")
    Status(name="old", title="", area="", state="failed", reason="KeyError: 'ann-4711'").save(home)
    places = {path.relative_to(home.root).parts[0] for path in files_with("ann-4711", home.root)}
    assert places >= {"backtests", "features", "history", "mail", "outputs", "raw", "scratch", "status"}

    ann.select("learner_id").write_csv(home.data() / "erasures.csv")
    run_steps([step("other", everyone)])
    assert files_with("ann-4711", home.root) == []
    assert pl.read_parquet(home.outputs / "left_behind.parquet")["learner_id"].to_list() == ["bob-4712", "cem-4713"]
