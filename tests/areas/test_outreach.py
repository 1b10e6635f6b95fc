"""From logs to a real mail server on loopback."""

import csv
import email
import email.policy
import shutil
import smtplib
import socket
import ssl
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
import trustme
from aiosmtpd.controller import Controller

from learnloop.cli.main import main
from learnloop.home import Home
from learnloop.mail.compose import compose
from learnloop.mail.deliver import send_due
from learnloop.mail.ledger import erase, open_ledger
from learnloop.util.errors import UserError
from learnloop_ml.outreach.settings import OutreachSettings

pytestmark = pytest.mark.xdist_group("outreach")

AS_OF = date(2025, 3, 10)
EVENING = datetime(2025, 3, 10, 18, tzinfo=UTC)
ADDRESSES = {"ann": "one@example.com", "abe": "one@example.com", "bob": "=two@example.com", "cy": "three@example.com"}
TABLES = {
    "learners": [
        {
            "learner_id": f"pupil-{learner}",
            "signed_up_at": AS_OF - timedelta(13),
            "trial_ends_at": AS_OF + timedelta(2),
            "contact_email": address,
            "contact_allowed": learner != "cy",
        }
        for learner, address in ADDRESSES.items()
    ],
    "sessions": [{"learner_id": "pupil-ann", "started_at": AS_OF - timedelta(1)}],
}
NO_HOLDOUT = ["outreach.holdout_share=0"]


class Mailbox:
    def __init__(self):
        self.received, self.answer = [], "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.answer.startswith("2"):
            self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return self.answer


@pytest.fixture(scope="module")
def planned(run_tables):
    return run_tables(TABLES, AS_OF, ["outreach"], NO_HOLDOUT)


@pytest.fixture
def home(planned, tmp_path):
    return Home(shutil.copytree(planned.root, tmp_path / "home"))


@pytest.fixture
def mailbox(home, tmp_path):
    """A server with STARTTLS; `send` delivers the home's plan to it."""
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    box = Mailbox()
    server = Controller(box, hostname="127.0.0.1", port=port, tls_context=tls, require_starttls=True, ready_timeout=30)
    options = ['smtp_host="127.0.0.1"', f"smtp_port={port}", 'sender="School <hello@example.com>"']

    def send(now=EVENING, ca_file=tmp_path / "ca.pem"):
        overrides = [f"outreach.{option}" for option in [*options, f'smtp_ca_file="{ca_file}"']]
        return send_due(home, home.settings(overrides), now)

    box.send = send
    server.start()
    yield box
    server.stop()


def test_each_consenting_address_gets_one_message_however_often_send_runs(mailbox):
    assert [mailbox.send()["sent"] for _ in range(2)] == [2, 0]
    assert sorted(message["To"] for message in mailbox.received) == ["=two@example.com", "one@example.com"]
    for message in mailbox.received:
        assert message["List-Unsubscribe"] == "<mailto:hello@example.com?subject=unsubscribe>"
        assert all("12 March 2025" in message.get_body([kind]).get_content() for kind in ("plain", "html"))
        assert "pupil" not in message.as_string()


def test_nothing_goes_early_or_at_night(mailbox):
    assert mailbox.send(EVENING - timedelta(hours=5)) == mailbox.send(EVENING + timedelta(hours=5)) == {"waiting": 2}


def test_a_crash_after_the_server_took_a_message_does_not_send_it_twice(mailbox, monkeypatch):
    send_message = smtplib.SMTP.send_message

    def crash(*arguments, **options):
        send_message(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(smtplib.SMTP, "send_message", crash)
        mailbox.send()
    mailbox.send()
    assert len(mailbox.received) == len({message["To"] for message in mailbox.received}) == 2


def test_a_message_that_the_server_puts_off_is_tried_again(mailbox):
    mailbox.answer = "451 Later"
    assert mailbox.send()["deferred"] == 2
    mailbox.answer = "250 OK"
    assert mailbox.send()["sent"] == 2


def test_a_server_that_cannot_be_verified_gets_nothing(mailbox):
    with pytest.raises(UserError, match="CERTIFICATE_VERIFY_FAILED"):
        mailbox.send(ca_file="")
    assert mailbox.send()["sent"] == 2


def test_a_log_that_stopped_three_days_ago_blocks_sending_and_is_named(mailbox):
    with pytest.raises(UserError, match="sessions log is stale"):
        mailbox.send(EVENING + timedelta(2))
    assert not mailbox.received


def test_the_next_plan_knows_what_was_sent_and_a_stale_log_blocks_it(mailbox, home, run_tables, read_table):
    mailbox.send()
    run_tables(TABLES, AS_OF + timedelta(1), ["outreach"], NO_HOLDOUT, home)
    assert set(read_table(home, "contact_plan")["suppression"]) == {"recently_contacted", "no_consent"}
    run_tables(TABLES, AS_OF + timedelta(1), ["outreach"], [*NO_HOLDOUT, "outreach.stale_after_days=2"], home)
    assert set(read_table(home, "contact_plan")["suppression"]) == {"stale_log", "no_consent"}


def test_an_erased_learner_leaves_the_ledger(mailbox, home):
    mailbox.send()
    erase(home, "pupil-bob".__eq__)
    with open_ledger(home) as ledger:
        assert set(ledger.history()["learner_id"]) == {"pupil-ann", "pupil-abe"}
    assert not any(b"pupil-bob" in path.read_bytes() for path in (home.root / "mail").rglob("*.*"))


def test_send_without_a_server_says_so(planned, capsys):
    assert main(["send", "--home", str(planned.root)]) == 1
    assert "outreach.smtp_host" in capsys.readouterr().err


def test_the_csv_holds_no_formula(planned):
    with (planned.outbox / "messages.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["recipient"] for row in csv.DictReader(file)} == {"one@example.com", "'=two@example.com"}


def test_a_title_stays_text_and_only_web_addresses_become_links(planned, read_table):
    items = [{"title": "<b>x</b>", "url": "javascript:alert(1)", "reason": "after <i>y</i>"}]
    row = read_table(planned, "contact_plan").drop_nulls("message_id").row(0, named=True) | {"recommendations": items}
    url = "https://example.com/" + "long/" * 30 + "?address={recipient}"
    letter = compose(pl.DataFrame([row]), OutreachSettings(unsubscribe_url=url))
    assert "&lt;b&gt;x&lt;/b&gt;" in letter.html and "<i>" not in letter.html and "javascript" not in letter.html
    assert "<b>x</b>" in letter.text
    assert f"List-Unsubscribe: <{url.format(recipient='one%40example.com')}>" in letter.as_email().as_string()
