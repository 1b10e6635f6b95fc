"""Days at a school, in which anything can go wrong. A plain model of the families says who may be written to."""

import re
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random
from unittest.mock import patch
from zoneinfo import ZoneInfo

import polars as pl

from learnloop.home.erasures import read_erasures
from learnloop.mail.consent import NO_MESSAGES, Export, record_export
from learnloop.mail.ledger import Ledger, erase
from learnloop.util.errors import UserError
from tests.support.mail import School, mail_server
from tests.support.outreach import CONTRACTS

PAUSE = 2
ZONES = ["UTC", "America/Los_Angeles", "Asia/Tokyo"]
SERVER_FAULTS = [
    ("MAIL", "421 Closing"),
    ("MAIL", "530 Log in first"),
    ("RCPT", "550 Relay denied"),
    ("RCPT", "hang up"),
    ("DATA", "421 Closing"),
    ("DATA", "451 Later"),
    ("DATA", "554 No"),
    ("DATA", "hang up"),
]
CRASHES = ["before the claim", "after the claim", "after the server took it"]
CHANGES = ["join", "join", "say_no", "say_yes", "unsubscribe", "leave", "be_erased", "buy", "move", "change_household"]


class Crash(BaseException):
    pass


@dataclass
class Learner:
    name: str
    address: str
    household: str
    timezone: str
    trial_ends_on: object
    answer: str = "yes"
    is_exported: bool = True
    is_erased: bool = False
    has_bought: bool = False
    unsubscribes: list = field(default_factory=list)

    @property
    def is_known(self):
        return self.is_exported and not self.is_erased


class Days:
    def __init__(self, folder, mailbox, seen, seed):
        self.mailbox, self.seen, self.random = mailbox, seen, Random(seed)
        own = {"holdout_share": 0.2, "repeat_after_days": PAUSE, "weekly_cap": 9, "trial_notice_days": 6}
        self.school = School(folder / str(seed), **mailbox.settings, **own)
        self.now = datetime(2025, 3, 10, 3, tzinfo=UTC)
        self.learners, self.numbers, self.version = {}, count(), 0
        self.may_send, self.plan = False, None
        # What learnloop has had a chance to see: (learner, address, kind), each learner's last address, and arms.
        self.refusals, self.read_unsubscribes, self.last_address, self.arms = set(), set(), {}, {}
        self.arrived, self.in_flight, self.last_contact = set(), set(), {}
        for _ in range(16):
            self.join(None)
        self.run("good")

    def pass_some_hours(self):
        random = self.random
        self.now += timedelta(hours=random.randint(2, 9))
        self.export(random.randint(0, 2))
        if self.school.as_of < self.now.date() or not self.may_send or random.random() < 0.2:
            self.run(random.choices(["good", "failed", "look back"], [6, 1, 1])[0])
            self.export(random.randint(0, 2))
        self.send(random.choice([None] * 8 + SERVER_FAULTS + CRASHES * 2))

    # What families do.

    def export(self, changes):
        for _ in range(changes):
            known = [learner for learner in self.learners.values() if learner.is_known]
            change = self.random.choice(CHANGES) if known else "join"
            getattr(self, change)(self.random.choice(known or [None]))
            self.version += 1

    def join(self, _):
        name, family = f"Kid{next(self.numbers)}x", self.random.randrange(12 + len(self.learners) // 2)
        ends = self.now.date() + timedelta(self.random.randint(2, 8)) if self.random.random() < 0.5 else None
        self.learners[name] = Learner(name, f"{family}@example.com", f"h{family}", ZONES[family % 3], ends)

    def say_no(self, learner):
        learner.answer = self.random.choice(["said_no", "unreadable_answer"])

    def say_yes(self, _):
        for learner in self.learners.values():
            if learner.is_known and self.random.random() < 0.5:
                learner.answer = "yes"

    def unsubscribe(self, learner):
        learner.unsubscribes.append(self.now.replace(tzinfo=None))

    def leave(self, learner):
        refusers = [other for other in self.learners.values() if other.answer != "yes"]
        self.random.choice([learner, *refusers]).is_exported = False

    def be_erased(self, learner):
        refusers = [other for other in self.learners.values() if other.answer != "yes"]
        self.random.choice([learner, *refusers]).is_erased = True

    def buy(self, learner):
        learner.has_bought = True

    def move(self, learner):
        learner.address = self.random.choice(list(self.learners.values())).address

    def change_household(self, learner):
        learner.household = self.random.choice(["unknown", f"new{next(self.numbers)}"])

    # What learnloop does.

    def read(self):
        """Hand the export to learnloop, and note in the model what it says."""
        home, exported = self.school.home, [learner for learner in self.learners.values() if learner.is_exported]
        erasures = read_erasures(home)
        erasures.hashes = frozenset(erasures.hash(name) for name, each in self.learners.items() if each.is_erased)
        answers = pl.DataFrame(
            [(each.name, each.household, each.address, each.answer, str(self.version), 0) for each in exported],
            ["learner_id", "household_id", "contact_email", "answer", "file", "file_number"],
            orient="row",
        )
        events = [
            dict.fromkeys(NO_MESSAGES.columns)
            | {"learner_id": each.name, "unsubscribed_at": at, "is_unreadable": False}
            for each in exported
            if not each.is_erased
            for at in each.unsubscribes
        ]
        export = Export(answers, pl.DataFrame(events, NO_MESSAGES.schema), erasures)
        record_export(home, export, self.school.settings.outreach)
        for learner in exported:
            self.note(learner)
        bought = [
            dict.fromkeys(CONTRACTS) | {"learner_id": name, "price": 9.0, "starts_at": datetime(2026, 1, 1)}
            for name, learner in self.learners.items()
            if learner.has_bought
        ]
        return export, pl.DataFrame(bought, CONTRACTS)

    def note(self, learner):
        name, address = learner.name, learner.address
        if learner.answer != "yes":
            self.refusals |= {(name, address, learner.answer), (name, name, learner.answer)}
        else:
            own = {refusal for refusal in self.refusals if refusal[0] == name}
            taken_back = own & {(name, address, "said_no"), (name, name, "said_no")}
            ended = ["unreadable_answer", *["unsubscribed"] * bool(taken_back)]
            self.refusals -= taken_back | {refusal for refusal in own if refusal[2] in ended}
        for at in learner.unsubscribes:
            if (name, at) not in self.read_unsubscribes and not learner.is_erased:
                self.read_unsubscribes.add((name, at))
                self.refusals |= {
                    (name, self.last_address.get(name, address), "unsubscribed"),
                    (name, name, "unsubscribed"),
                }
        self.last_address[name] = address

    def run(self, outcome):
        self.seen[f"{outcome} run"] += 1
        export, contracts = self.read()
        erase(self.school.home, export.erasures.among)
        self.may_send = outcome == "good"
        if outcome == "failed":
            self.school.end_run("failed")
            return
        learners = [
            {"learner_id": each.name, "display_name": each.name, "household_id": each.household, "age": 7}
            | {"contact_email": each.address, "contact_allowed": each.answer == "yes", "timezone": each.timezone}
            | ({"contract_state": "trial", "trial_ends_on": each.trial_ends_on} if each.trial_ends_on else {})
            | {"items": [{"title": "Sums"}]}
            for each in self.learners.values()
            if each.is_known
        ]
        as_of = self.now.date() if self.may_send else self.school.as_of - timedelta(1)
        self.plan = self.school.plan(learners, as_of, contracts, NO_MESSAGES)
        for name, arm in self.plan["learner_id", "arm"].rows():
            assert self.arms.setdefault(name, arm) == arm
        if self.may_send:
            for row in self.plan.drop_nulls("suppression").iter_rows(named=True):
                assert self.objection(row, as_of), row

    def send(self, fault):
        self.mailbox.received.clear()
        self.mailbox.answers, claimed, turn = {}, [], self.random.randint(1, 2)
        real_claim, real_confirm, calls = Ledger.claim, Ledger.confirm, count(1)

        def claim(ledger, message, today):
            claimed.append(message["message_id"][0])
            if fault == "before the claim" and len(claimed) == turn:
                raise Crash
            real_claim(ledger, message, today)
            if fault == "after the claim" and len(claimed) == turn:
                raise Crash

        def confirm(ledger, message_id):
            if fault == "after the server took it" and len(claimed) == turn:
                raise Crash
            real_confirm(ledger, message_id)

        if fault in SERVER_FAULTS:
            self.mailbox.answers = {fault[0]: lambda address: fault[1] if next(calls) == turn else None}
        with ExitStack() as stack:
            stack.enter_context(patch.multiple(Ledger, claim=claim, confirm=confirm))
            if fault or not self.may_send or self.now.date() - self.school.as_of >= timedelta(2):
                stack.enter_context(suppress(Crash, UserError))
            self.school.send(self.now, self.read)

        for message in self.mailbox.received:
            self.check_arrival(message)
        if len(claimed) >= turn and fault:
            self.seen[fault] += 1
        if len(claimed) == turn and fault in ("after the claim", ("DATA", "hang up")):
            self.in_flight.add(claimed[-1])
            for row in self.plan.filter(message_id=claimed[-1]).iter_rows(named=True):
                if not self.objection(row, self.now.date()):
                    self.last_contact[row["learner_id"], row["reason"]] = self.now.date()
        if not fault and self.may_send and self.now.date() - self.school.as_of < timedelta(2):
            self.check_nothing_is_left()

    # The promises.

    def objection(self, row, today):
        """Why the model allows this row of a plan no message today."""
        learner = self.learners[row["learner_id"]]
        at_address = [other for other in self.learners.values() if other.address == row["recipient"]]
        refused = {whom for _, whom, _ in self.refusals}
        last = self.last_contact.get((learner.name, row["reason"]))
        objections = {
            "gone": not learner.is_known or learner.address != row["recipient"],
            "refused": {learner.name, row["recipient"]} & refused
            or any(other.is_exported and other.answer != "yes" for other in at_address),
            "held out": any(other.is_known and self.arms.get(other.name) == "holdout" for other in at_address),
            "bought": learner.has_bought and row["reason"] == "trial_ending",
            "too soon": last and (today - last).days <= PAUSE,
        }
        return next((name for name, holds in objections.items() if holds), None)

    def is_quiet(self, rows):
        return any(not 8 <= self.now.astimezone(ZoneInfo(row["timezone"])).hour < 20 for row in rows)

    def check_arrival(self, message):
        self.seen["arrived"] += 1
        message_id = message["Message-ID"][1:].partition("@")[0]
        assert self.may_send and message_id not in self.arrived | self.in_flight
        self.arrived.add(message_id)
        names = set(re.findall(r"Kid\d+x", message.get_body(["plain"]).get_content()))
        rows = self.plan.filter(pl.col("learner_id").is_in(names)).to_dicts()
        assert rows and not self.is_quiet(rows)
        for row in rows:
            assert (row["recipient"], self.objection(row, self.now.date())) == (message["To"], None)
            self.last_contact[row["learner_id"], row["reason"]] = self.now.date()

    def check_nothing_is_left(self):
        due = self.plan.filter(pl.col("send_at") <= self.now.replace(tzinfo=None), pl.col("deadline") > self.now.date())
        for (message_id,), message in due.group_by("message_id"):
            if message_id not in self.arrived | self.in_flight:
                objections = {row["learner_id"]: self.objection(row, self.now.date()) for row in message.to_dicts()}
                self.seen.update(objections.values())
                allowed = [row for row in message.to_dicts() if not objections[row["learner_id"]]]
                assert not allowed or self.is_quiet(allowed), message


def test_no_message_reaches_a_refusal_the_holdout_or_the_night_or_comes_twice_or_is_lost(tmp_path):
    seen = Counter()
    with mail_server(tmp_path) as mailbox:
        for seed in range(12):
            days = Days(tmp_path, mailbox, seen, seed)
            for _ in range(24):
                days.pass_some_hours()
    # The promises are kept most easily by sending nothing.
    assert seen["arrived"] > 50
    assert all(seen[each] for each in ["failed run", "look back run", "gone", "refused", *CRASHES])
