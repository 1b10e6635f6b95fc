"""From files, through a whole run and the command `send`, to a mail server on loopback."""

import shutil
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from learnloop.cli.main import main
from learnloop.home import Home
from tests.support.mail import mail_server
from tests.support.toys import files_with

pytestmark = pytest.mark.xdist_group("outreach")

# `send` goes by the clock. The messages were due yesterday, so they are due at any hour of today.
AS_OF = datetime.now(UTC).date() - timedelta(1)
SETTINGS = [
    "intake.learners.columns.display_name=first_name",
    "outreach.holdout_share=0",
    "outreach.quiet_from=0",
    "outreach.quiet_until=0",
    "outreach.stale_after_days=5",
]
ADDRESSES = {"ann": "one", "abe": "one", "bob": "two", "cy": "three", "dot": "four", "eve": "five", "zero": "six"}
ADDRESSES |= {"fay": "seven"}


def term(learner, starts, ends, price=10, cancelled=None, bought=None):
    days = {"starts_at": starts, "ends_at": ends, "cancel_requested_at": cancelled, "purchased_at": bought}
    times = {name: None if day is None else AS_OF + timedelta(day) for name, day in days.items()}
    return {"learner_id": f"pupil-{learner}", "plan": "monthly", "price": price} | times


TABLES = {
    "learners": [
        {
            "learner_id": f"pupil-{learner}",
            "first_name": learner.title(),
            "signed_up_at": AS_OF - timedelta(11),
            "trial_ends_at": AS_OF + timedelta(3),
            "contact_email": f"{address}@example.com",
            "contact_allowed": "unsubscribed" if learner == "cy" else "true",
        }
        for learner, address in ADDRESSES.items()
    ],
    "contracts": [
        term("dot", 3, 33, bought=-1),
        # The plan cannot know of this one yet, so it is for `send` to hold the message back.
        term("fay", 3, 33),
        term("eve", 3, 3, cancelled=-2),
        term("zero", -11, 3, price=0),
        term("old", -40, 20),
    ],
    "sessions": [{"learner_id": "pupil-ann", "started_at": AS_OF - timedelta(1)}],
    "messages": [
        {"learner_id": f"pupil-{learner}", "sent_at": datetime(2025, 1, 1), "clicked_at": datetime(2025, 1, 1) + wait}
        for learner, wait in [("ann", timedelta(seconds=9)), ("bob", timedelta(hours=2))]
    ],
}


@pytest.fixture(scope="module")
def planned(run_tables):
    return run_tables(TABLES, AS_OF, ["outreach"], SETTINGS)


def test_those_who_refused_bought_or_cancelled_get_no_message(planned, read_table):
    plan = read_table(planned, "contact_plan")
    assert set(plan["reason"]) == {"trial_ending"}
    assert dict(plan.drop_nulls("suppression")["learner_id", "suppression"].rows()) == {
        "pupil-cy": "no_consent",
        "pupil-dot": "has_bought",
        "pupil-eve": "asked_to_cancel",
    }
    crm = pl.read_csv(planned.outputs / "crm_messages.csv", try_parse_dates=True)
    assert crm["learner_id", "message_id"].equals(plan.drop_nulls("message_id")["learner_id", "message_id"])
    assert set(crm["last_day"]) == {AS_OF + timedelta(2)}


def test_a_scanners_click_is_counted_apart(planned, read_table):
    rates = dict(read_table(planned, "campaign_rates")["measure", "rate"].rows())
    assert rates["click_through_rate"] == rates["scanner_click_rate"] == 0.5


def test_an_opt_out_and_an_erasure_in_a_failed_night_reach_the_crm_list_and_stop_send(planned, tmp_path, capsys):
    home, data = Home(shutil.copytree(planned.root, tmp_path / "home")), shutil.copytree(planned.data(), tmp_path / "d")
    learners = pl.read_parquet(data / "learners.parquet")
    answer = pl.when(learner_id="pupil-abe").then(pl.lit("no")).otherwise("contact_allowed")
    learners.with_columns(contact_allowed=answer).write_parquet(data / "learners.parquet")
    (data / "erasures.csv").write_text("learner_id\npupil-abe\n")
    (data / "launches.csv").write_text("nothing,useful\n1,2\n")
    assert main(["run", str(data), "--home", str(home.root), "--only", "outreach"]) == 1

    assert pl.read_csv(home.outputs / "crm_messages.csv")["learner_id"].to_list() == [
        "pupil-bob",
        "pupil-fay",
        "pupil-zero",
    ]
    assert files_with("pupil-abe", home.mail) == []
    server = ["--set", "outreach.smtp_host=127.0.0.1", "--set", "outreach.sender=a@example.com"]
    assert main(["send", "--home", str(home.root), *server]) == 1
    assert "Nothing was sent, because the last run" in capsys.readouterr().err


def test_each_address_gets_one_message_however_often_send_runs(planned, tmp_path, capsys):
    home = shutil.copytree(planned.root, tmp_path / "home")
    assert main(["send", "--home", str(home)]) == 1
    assert "outreach.smtp_host" in capsys.readouterr().err
    with mail_server(tmp_path) as mailbox:
        own = {**mailbox.settings, "sender": "School <hello@example.com>"}
        overrides = [*SETTINGS, *(f"outreach.{name}={value}" for name, value in own.items())]
        for sent in (3, 0):
            assert main(["send", "--home", str(home), *(f"--set={override}" for override in overrides)]) == 0
            assert capsys.readouterr().out.startswith(f"Sent {sent}.")
    assert mailbox.recipients() == ["one@example.com", "six@example.com", "two@example.com"]
    assert any(message["Subject"].startswith("The trial for Abe and Ann ends") for message in mailbox.received)
    assert not any("pupil" in message.as_string() for message in mailbox.received)
