"""Sends what is due. Only `learnloop send` calls this."""

import os
import smtplib
import ssl
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, timedelta
from email.utils import parseaddr
from zoneinfo import ZoneInfo

import polars as pl
from filelock import FileLock

from learnloop.home import Home
from learnloop.home.status import absence_reason
from learnloop.home.store import open_last_run
from learnloop.mail.compose import compose, planned_messages
from learnloop.mail.ledger import Ledger, open_ledger
from learnloop.settings import Settings
from learnloop.util.errors import UserError
from learnloop.util.frames import scan
from learnloop_ml.outreach.holdout import RECIPIENT
from learnloop_ml.outreach.plan import stale_log
from learnloop_ml.outreach.settings import OutreachSettings


def send_due(home: Home, settings: Settings, now: datetime) -> Counter[str]:
    """Deliver the plan's messages whose time has come, and count how each went."""
    outreach = settings.outreach
    if not outreach.smtp_host or "@" not in parseaddr(outreach.sender)[1]:
        raise UserError(
            "No mail server is configured, so set outreach.smtp_host and outreach.sender in learnloop.toml."
        )
    store = open_last_run(home)
    manifest = store.manifest
    if not (plan_files := store.files("contact_plan")):
        raise UserError(f"There is no contact plan, because {absence_reason(home, 'contact_plan')}.")
    today = now.astimezone(ZoneInfo(settings.timezone)).date()
    if stale := stale_log(scan(*store.files("log_freshness")).collect(), today, outreach):
        raise UserError(f"Nothing was sent, because {stale}.")
    if (today - manifest.as_of).days >= outreach.stale_after_days:
        raise UserError(f"Nothing was sent, because the contact plan is from {manifest.as_of}.")

    plan = scan(*plan_files).filter(pl.col("suppression").is_null()).collect()
    addresses = scan(*store.files("learners")).select("learner_id", recipient=RECIPIENT).collect()
    with open_ledger(home) as ledger, FileLock(home.mail / "send.lock"):
        unsent = _still_allowed(
            plan, ledger.history().join(addresses, on="learner_id"), manifest.as_of, today, outreach
        )
        due = planned_messages(_due(unsent, now, outreach))
        outcomes = Counter(waiting=unsent["message_id"].n_unique() - len(due))
        if due:
            with _connect(outreach) as server:
                outcomes.update(_deliver(server, ledger, message, today, outreach) for message in due)
    return outcomes


def _still_allowed(
    plan: pl.DataFrame, sent: pl.DataFrame, as_of: date, today: date, settings: OutreachSettings
) -> pl.DataFrame:
    """The plan knows only of messages before its as-of day, so the limits are applied again with those sent since."""
    since = sent.filter(pl.col("sent_on") >= as_of).group_by("recipient").agg(more=pl.col("message_id").n_unique())
    recent = sent.filter(pl.col("sent_on") >= today - timedelta(settings.repeat_after_days))
    return (
        plan.join(sent, on="message_id", how="anti")
        .join(recent, on=["learner_id", "reason"], how="anti")
        .join(since, on="recipient", how="left")
        .filter(
            pl.col("recent_messages") + pl.col("more").fill_null(0) < settings.weekly_cap, pl.col("deadline") > today
        )
    )


def _due(plan: pl.DataFrame, now: datetime, settings: OutreachSettings) -> pl.DataFrame:
    """A late call must not carry a message into the night."""
    asleep = [zone for zone in plan["timezone"].unique() if settings.is_quiet(now.astimezone(ZoneInfo(zone)).hour)]
    is_quiet = pl.col("timezone").is_in(asleep).any().over("message_id")
    return plan.filter(pl.col("send_at") <= now.astimezone(UTC).replace(tzinfo=None), ~is_quiet)


@contextmanager
def _connect(settings: OutreachSettings) -> Iterator[smtplib.SMTP]:
    address = (settings.smtp_host, settings.smtp_port)
    try:
        tls = ssl.create_default_context(cafile=settings.smtp_ca_file or None)
        is_implicit = settings.smtp_tls == "implicit"
        server = (
            smtplib.SMTP_SSL(*address, timeout=60, context=tls) if is_implicit else smtplib.SMTP(*address, timeout=60)
        )
        with closing(server):
            if not is_implicit:
                server.starttls(context=tls)
            if settings.smtp_user:
                server.login(settings.smtp_user, os.environ.get("LEARNLOOP_SMTP_PASSWORD", ""))
            server.ehlo_or_helo_if_needed()
            yield server
    except OSError as error:
        raise UserError(f"Sending through {address[0]}:{address[1]} stopped: {error}") from None


def _deliver(
    server: smtplib.SMTP, ledger: Ledger, message: pl.DataFrame, today: date, settings: OutreachSettings
) -> str:
    letter = compose(message, settings)
    email = letter.as_email()
    # A connection that has dropped is noticed here, while the message can still wait for the next call.
    server.noop()
    ledger.claim(message, today)
    try:
        server.send_message(email, to_addrs=[letter.recipient])
        state = "sent"
    except smtplib.SMTPSenderRefused:
        ledger.release(letter.message_id)
        raise
    except smtplib.SMTPRecipientsRefused as refusal:
        state = "deferred" if refusal.recipients[letter.recipient][0] < 500 else "refused"
    except smtplib.SMTPDataError as refusal:
        state = "deferred" if refusal.smtp_code < 500 else "refused"
    except smtplib.SMTPNotSupportedError:
        # The address is not ASCII, and the server cannot take it.
        state = "refused"
    if state == "deferred":
        ledger.release(letter.message_id)
    else:
        ledger.settle(letter.message_id, state)
    return state
