"""Sends the messages of a plan that are due and still allowed. Only `learnloop send` calls this."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from zoneinfo import ZoneInfo

import polars as pl

from learnloop.home import Home
from learnloop.mail.arms import read_arms
from learnloop.mail.compose import Composer, planned_messages
from learnloop.mail.consent import Export, consenting
from learnloop.mail.ledger import Ledger, open_ledger
from learnloop.mail.refusals import Refusals, updating_refusals
from learnloop.mail.smtp import Server
from learnloop.settings import Settings
from learnloop.util.errors import UserError
from learnloop_ml.outreach.caps import with_recent_contact
from learnloop_ml.outreach.history import combine_history
from learnloop_ml.outreach.purchases import with_contract_news

SUSPECT_BOUNCES = 5
"""So many bounces, with no message accepted, say more of the server than of the addresses."""

ReadData = Callable[[], tuple[Export, pl.DataFrame]]
"""Gives the newest export, once its refusals are recorded, and the newest contracts."""


@dataclass(frozen=True)
class Delivery:
    """One call of `send`."""

    home: Home
    settings: Settings
    clock: Callable[[], datetime]

    def deliver(self, plan: pl.DataFrame, as_of: date, read_data: ReadData) -> Counter[str]:
        """Count the messages that were sent, deferred, bounced, unsendable or withdrawn, or that are waiting."""
        with self.home.lock("send"), open_ledger(self.home) as ledger:
            unsent = plan.filter(pl.col("suppression").is_null(), pl.col("deadline") > self.today()).join(
                ledger.history(), on="message_id", how="anti"
            )
            due = unsent.filter(pl.col("send_at") <= self.clock().astimezone(UTC).replace(tzinfo=None))
            outcomes = Counter(waiting=_count(unsent) - _count(due))
            if len(due):
                allowed = self._still_allowed(due, as_of, ledger, *read_data())
                outcomes["withdrawn"] = _count(due) - _count(allowed)
                self._send_all(planned_messages(allowed), ledger, outcomes)
        return +outcomes

    def today(self) -> date:
        return self.clock().astimezone(ZoneInfo(self.settings.timezone)).date()

    def _still_allowed(
        self, due: pl.DataFrame, as_of: date, ledger: Ledger, export: Export, contracts: pl.DataFrame
    ) -> pl.DataFrame:
        """Hours have passed since the plan, so all that can hold a message back is checked again."""
        outreach, zone = self.settings.outreach, self.settings.timezone
        learners = consenting(export, outreach)
        history = combine_history(ledger.history(), export.messages, ledger.planned(), zone, outreach)
        if outreach.holdout_share:
            held_out = read_arms(self.home, outreach.experiment).filter(arm="holdout").join(learners, on="learner_id")
            due = due.join(held_out, on="mailbox", how="anti")
        due = due.join(learners.filter("is_yes"), on=["learner_id", "mailbox"], how="semi")
        due = with_contract_news(due, contracts, as_of, zone)
        due = with_recent_contact(
            due.drop("recent_messages"), history.join(learners, on="learner_id"), self.today(), outreach
        )
        return due.filter(
            Refusals(self.home).suppressions(due).is_null(),
            ~pl.col("learner_id").is_in(export.erasures.among(due["learner_id"])),
            ~pl.any_horizontal("has_bought", "has_cancelled", "is_repeat"),
            pl.col("recent_messages") < outreach.weekly_cap,
        )

    def _send_all(self, messages: list[pl.DataFrame], ledger: Ledger, outcomes: Counter[str]) -> None:
        outreach = self.settings.outreach
        composer, refused = Composer(self.home, outreach), {}
        sent_today = _count(ledger.history().filter(sent_on=self.today()))
        with closing(Server(outreach)) as server:
            try:
                for message in messages:
                    is_over_cap = outreach.daily_cap is not None and sent_today + outcomes["sent"] >= outreach.daily_cap
                    if is_over_cap or self._is_quiet(message):
                        outcomes["waiting"] += 1
                        continue
                    letter = composer.compose(message)
                    claim, release = (
                        partial(ledger.claim, message, self.today()),
                        partial(ledger.release, letter.message_id),
                    )
                    reply = server.hand_over(composer.address, letter.recipient, letter.as_bytes(), claim, release)
                    if reply.verdict == "server":
                        raise server.stopped(reply.words)
                    if reply.verdict == "sent":
                        ledger.confirm(letter.message_id)
                    else:
                        refused[letter.recipient] = reply
                    outcomes[reply.verdict] += 1

                doubted = ["unclear"]
                if outcomes["sent"] or outcomes["bounced"] < SUSPECT_BOUNCES:
                    self._record_bounces([address for address, reply in refused.items() if reply.verdict == "bounced"])
                else:
                    doubted.append("bounced")
                if words := [reply.words for reply in refused.values() if reply.verdict in doubted]:
                    raise UserError(f"The mail server refused {len(words):,} of the messages: {words[0]}")
            except UserError as error:
                raise UserError(f"{str(error).rstrip('.')}. Sent {outcomes['sent']:,}; the rest wait.") from None

    def _is_quiet(self, message: pl.DataFrame) -> bool:
        """Asked for each message, since a late or a long call must not carry one into the night."""
        now = self.clock()
        return any(self.settings.outreach.is_quiet(now.astimezone(ZoneInfo(zone)).hour) for zone in message["timezone"])

    def _record_bounces(self, addresses: list[str]) -> None:
        if addresses:
            with updating_refusals(self.home) as refusals:
                keys = refusals.keys.of_mailboxes(pl.Series(addresses))
                refusals.add(keys.to_frame().with_columns(cause=pl.lit("bounced")))


def _count(rows: pl.DataFrame) -> int:
    return rows["message_id"].n_unique()
