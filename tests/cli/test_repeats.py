import os

from learnloop.cli.main import main
from learnloop.cli.repeats import is_repeat, remember_request, request_version
from learnloop.home.runs import read_runs


def test_a_daily_run_with_nothing_changed_ends_at_once_and_counts_as_run(toy_home, capsys):
    run = ["run", str(toy_home.data()), "--home", str(toy_home.root), "--only", "features", "--no-retrain"]
    assert main(run) == 0
    ended_at = read_runs(toy_home).last_good.ended_at
    assert "Nothing has changed" not in capsys.readouterr().out
    for _ in range(2):
        assert main(run) == 0
        assert "Nothing has changed" in capsys.readouterr().out
    assert read_runs(toy_home).last_good.ended_at > ended_at


def test_any_change_in_the_data_the_settings_or_the_home_needs_a_run(toy_home, monkeypatch):
    def request(*overrides):
        return request_version(toy_home, toy_home.settings(overrides))

    sessions = toy_home.data() / "sessions.parquet"
    toy_home.outputs.mkdir()
    (toy_home.outputs / "lost.parquet").touch()
    for change in [
        lambda: (toy_home.data() / "erasures.csv").write_text("learner_id\nann-4711\n"),
        lambda: os.utime(sessions, (0, 0)),
        lambda: os.utime(toy_home.mlflow / "mlflow.db", (0, 0)),
        (toy_home.outputs / "lost.parquet").unlink,
    ]:
        remember_request(toy_home, request())
        assert is_repeat(toy_home, request()) and not is_repeat(toy_home, request("features.grace_days=7"))
        change()
        assert not is_repeat(toy_home, request())
    assert request("intake.launches.source=s3://bucket/logs") is None
    monkeypatch.setenv("LEARNLOOP_PUBLISH_URL", "postgresql://127.0.0.1/team")
    assert request() is None
