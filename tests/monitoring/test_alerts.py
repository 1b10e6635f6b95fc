from datetime import UTC, datetime, timedelta
from email import message_from_bytes

import pytest
from aiosmtpd.controller import Controller

from learnloop.cli.main import main
from learnloop.home import Home
from learnloop.home.runs import WholeRun, begin_run, fail_run, updating_runs
from learnloop.monitoring.alerts import send_alerts
from tests.support.nights import webhook
from tests.support.product import free_port


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    home.remember(tmp_path)
    return home


@pytest.fixture
def hook(monkeypatch):
    with webhook() as server:
        monkeypatch.setenv("LEARNLOOP_ALERT_URLS", server.address)
        yield server


def good_run(home, hours_ago=0, days_old=0, known_for_days=0):
    now = datetime.now(UTC)
    ended, as_of = now - timedelta(hours=hours_ago), now.date() - timedelta(days_old)
    with updating_runs(home) as runs:
        runs.last = runs.last_good = WholeRun(state="good", started_at=ended, ended_at=ended, as_of=as_of)
        runs.newest_as_of, runs.newest_since = as_of, now - timedelta(known_for_days)


def status(home, capsys):
    code = main(["status", "--alert", "--home", str(home.root)])
    return code, capsys.readouterr().out


def titles(hook):
    return [alert["title"].removeprefix("learnloop: ") for alert in hook.alerts]


@pytest.mark.parametrize(
    ("run", "said", "title"),
    [
        ({"hours_ago": 27}, "A run is overdue. The last one was 27 hours ago.", "a run is overdue"),
        ({"days_old": 4, "known_for_days": 4}, "4 days ago, so see that DATA", "the data has stopped coming"),
        ({"days_old": 400}, "400 days ago", None),
    ],
)
def test_the_clock_tells_old_results(run, said, title, home, hook, capsys):
    good_run(home, **run)
    for _ in range(2):
        code, text = status(home, capsys)
        assert code == 1 and said in text
    good_run(home, hours_ago=25, days_old=1)
    assert [status(home, capsys)[0] for _ in range(2)] == [0, 0]
    assert titles(hook) == ([title, "recovered"] if title else [])


def test_a_run_that_is_going_is_told_from_one_that_was_killed(home, hook, capsys):
    good_run(home)
    with home.lock("run"):
        begin_run(home, ["intake"], "run")
        code, text = status(home, capsys)
        assert code == 0 and "A run is going" in text
    code, text = status(home, capsys)
    assert code == 1 and "Its process was killed" in text
    with home.lock("run"):
        begin_run(home, ["intake"], "run")
        status(home, capsys)
    assert titles(hook) == ["a run failed"]


def test_an_address_that_is_down_is_tried_again_and_the_others_are_not(home, hook, monkeypatch):
    mails = []

    class Inbox:
        async def handle_DATA(self, server, session, envelope):
            mails.append(message_from_bytes(envelope.content))
            return "250 OK"

    smtp = Controller(Inbox(), "127.0.0.1", free_port())
    smtp.start()
    try:
        mailto = f"mailto://127.0.0.1:{smtp.port}?from=learnloop@example.com&to=operator@example.com"
        monkeypatch.setenv("LEARNLOOP_ALERT_URLS", f"{hook.address} {mailto}")
        fail_run(home, "the file <b>.csv is empty", datetime.now(UTC))
        hook.status = 500
        assert send_alerts(home) == ["Address 1 of LEARNLOOP_ALERT_URLS did not take the alert."]
        hook.status = 200
        assert send_alerts(home) == send_alerts(home) == []
    finally:
        smtp.stop()
    assert titles(hook) == ["a run failed"]
    assert [mail["Subject"] for mail in mails] == ["learnloop: a run failed"]
    assert mails[0].get_content_type() == "text/plain" and b"<b>.csv" in mails[0].get_payload(decode=True)
    assert "token-4711" not in (home.root / "alerts.json").read_text()


def test_a_test_alert_says_which_address_is_wrong_without_showing_it(home, hook, monkeypatch, capsys):
    monkeypatch.setenv("LEARNLOOP_ALERT_URLS", f"{hook.address} nosuchservice://secret")
    assert main(["status", "--test-alert", "--home", str(home.root)]) == 1
    said = "".join(capsys.readouterr())
    assert "Address 2" in said and "secret" not in said and titles(hook) == ["a test"]
