"""What must hold before anything is sent: a mail server, a good last run, and a fresh plan."""

from collections import Counter

from learnloop.home.runs import read_runs
from learnloop.home.status import absence_reason
from learnloop.home.store import open_last_run
from learnloop.mail.deliver import Delivery, ReadData
from learnloop.mail.letter import parse_sender
from learnloop.util.errors import UserError
from learnloop.util.frames import scan
from learnloop_ml.outreach.plan import stale_log


def send_due(delivery: Delivery, read_data: ReadData) -> Counter[str]:
    """Deliver the last plan's messages whose time has come, and count how each went."""
    home, outreach, today = delivery.home, delivery.settings.outreach, delivery.today()
    if not outreach.smtp_host or not parse_sender(outreach.sender):
        raise UserError(
            "No mail server is configured, so set outreach.smtp_host and outreach.sender in learnloop.toml."
        )
    if doubt := read_runs(home).why_not_to_act():
        raise UserError(f"Nothing was sent, because {doubt}.")
    store = open_last_run(home)
    as_of = store.manifest.as_of
    if not (plan_files := store.files("contact_plan")):
        raise UserError(f"There is no contact plan, because {absence_reason(home, 'contact_plan')}.")
    if stale := stale_log(scan(*store.files("log_freshness")).collect(), today, outreach):
        raise UserError(f"Nothing was sent, because {stale}.")
    if (today - as_of).days >= outreach.stale_after_days:
        raise UserError(f"Nothing was sent, because the contact plan is from {as_of}.")
    plan = scan(*plan_files).collect()
    if len(plan) and "learners.contact_email" not in store.manifest.supplied_columns:
        raise UserError("Nothing was sent, because learners has no contact_email. Give crm_messages.csv to your CRM.")
    return delivery.deliver(plan, as_of, read_data)
