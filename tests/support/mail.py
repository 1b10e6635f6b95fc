"""A small school whose export, plans and sending go through the real code, without dbt, and a mail server for it."""

import email
import email.policy
import ssl
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import count
from os import utime
from types import SimpleNamespace
from unittest.mock import patch

import polars as pl
import trustme
from aiosmtpd.controller import Controller

from learnloop.home import Home
from learnloop.home.erasures import Erasures
from learnloop.home.runs import WholeRun, note_input, updating_runs
from learnloop.intake.latest import reading_latest
from learnloop.mail import sending
from learnloop.mail.consent import NO_MESSAGES
from learnloop.mail.deliver import Delivery
from learnloop.mail.planning import make_plan
from learnloop.settings import Settings
from learnloop.upkeep.consent import read_before_sending, record_refusals
from tests.support.outreach import CONTRACTS, learner_tables
from tests.support.product import free_port

MONDAY = date(2025, 3, 10)
EVENING = datetime(2025, 3, 10, 18, tzinfo=UTC)
HEADER = "learner_id,signed_up_at,contact_email,contact_allowed"


class Mailbox:
    """`answers` maps MAIL, RCPT or DATA to a function from the address to a refusal, or to None."""

    def __init__(self):
        self.received, self.answers, self.quits = [], {}, 0

    def recipients(self):
        return sorted(message["To"] for message in self.received)

    def _refusal(self, command, address, server):
        answer = self.answers.get(command, lambda address: None)(address)
        if answer == "hang up":
            server.transport.abort()
        return answer

    async def handle_MAIL(self, server, session, envelope, address, options):
        if not (refusal := self._refusal("MAIL", address, server)):
            envelope.mail_from = address
        return refusal or "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if not (refusal := self._refusal("RCPT", address, server)):
            envelope.rcpt_tos.append(address)
        return refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if not (refusal := self._refusal("DATA", envelope.rcpt_tos[0], server)):
            self.received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return refusal or "250 OK"

    async def handle_QUIT(self, server, session, envelope):
        self.quits += 1
        return "221 Bye"


def certificate(folder):
    """One for loopback, whose authority is written to ca.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    return authority.issue_cert("127.0.0.1")


@contextmanager
def mail_server(folder, **options):
    """A `Mailbox` behind STARTTLS, whose `settings` lead to it."""
    tls, box, port = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), Mailbox(), free_port()
    certificate(folder).configure_cert(tls)
    box.settings = {"smtp_host": "127.0.0.1", "smtp_port": port, "smtp_ca_file": str(folder / "ca.pem")}
    server = Controller(
        box, "127.0.0.1", port, ready_timeout=30, server_hostname="localhost", tls_context=tls, **options
    )
    server.start()
    try:
        yield box
    finally:
        server.stop()


class School:
    def __init__(self, root, **outreach):
        self.home, self.data, self._times = Home(root / "home"), root / "data", count(1_700_000_000)
        self.data.mkdir(parents=True)
        self.home.remember(self.data)
        Erasures().save(self.home)
        self.configure(**{"holdout_share": 0, "sender": "School <hello@example.com>"} | outreach)

    def configure(self, **outreach):
        earlier = self.settings.outreach.model_dump() if hasattr(self, "settings") else {}
        self.settings = Settings(outreach=earlier | outreach)

    def write(self, name, *lines):
        (path := self.data / name).parent.mkdir(exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines))
        utime(path, (next(self._times),) * 2)

    def enrol(self, addresses, **fields):
        """Export and plan for learners 0, 1, ..., who all agree and are fading."""
        self.write("learners.csv", HEADER, *(f"{n},2025-01-01,{address},true" for n, address in enumerate(addresses)))
        return self.run([{"contact_email": address} | fields for address in addresses])

    def read(self):
        record_refusals(self.home, self.settings)

    def run(self, learners, as_of=MONDAY):
        """A good run that found `learners`: changes to `FADING`."""
        self.read()
        with reading_latest(self.home, self.settings) as latest:
            messages = latest.messages() if any(self.data.glob("messages*")) else NO_MESSAGES
            contracts = latest.contracts() if any(self.data.glob("contracts*")) else CONTRACTS.to_frame()
        return self.plan(learners, as_of, contracts, messages)

    def plan(self, learners, as_of, contracts, messages):
        tables = learner_tables(learners, as_of)
        raw = {"learners": tables["learners"], "contracts": contracts.lazy(), "messages": messages.lazy()}
        self.end_run("good")
        note_input(self.home, as_of)
        plan, self.as_of = make_plan(self.home, tables, raw, as_of, self.settings), as_of
        self.home.outputs.mkdir(exist_ok=True)
        plan.write_parquet(self.home.outputs / "contact_plan.parquet")
        freshness = pl.DataFrame({"log": ["sessions"], "last_event_on": as_of - timedelta(1)})
        freshness.write_parquet(self.home.outputs / "log_freshness.parquet")
        return plan

    def end_run(self, state):
        with updating_runs(self.home) as runs:
            runs.last = WholeRun(state=state)

    def send(self, now=EVENING, read_data=None):
        """`now` is a time, or a clock."""
        store = SimpleNamespace(
            manifest=SimpleNamespace(as_of=self.as_of, supplied_columns=["learners.contact_email"]),
            files=lambda name: [self.home.outputs / f"{name}.parquet"],
        )
        delivery = Delivery(self.home, self.settings, now if callable(now) else lambda: now)
        with patch.object(sending, "open_last_run", return_value=store):
            return sending.send_due(delivery, read_data or partial(read_before_sending, self.home, self.settings))
