"""One message from its rows of the contact plan. It names no learner, as many are children."""

from dataclasses import dataclass
from datetime import date
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from urllib.parse import quote

import polars as pl
from jinja2 import Environment, PackageLoader, select_autoescape

from learnloop_ml.outreach.settings import OutreachSettings

# In order of urgency: the subject, and the opening line.
WORDING = {
    "trial_ending": ("Your trial ends soon", "The trial ends on {deadline}. There is still time to try something new."),
    "renewal_at_risk": ("Make the most of your subscription", "The current term runs until {deadline}."),
    "fading_engagement": (
        "Ready for the next lesson?",
        "It has been quieter lately. A few minutes is all it takes to get going again.",
    ),
}
PREVIEW_SENDER = "sender@example.com"


def _spelt(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


_templates = Environment(loader=PackageLoader("learnloop.mail"), autoescape=select_autoescape(), trim_blocks=True)
_templates.filters["spelt"] = _spelt
_templates.tests["web_address"] = lambda url: bool(url) and url.lower().startswith(("https://", "http://"))


@dataclass(frozen=True)
class Letter:
    message_id: str
    sender: str
    recipient: str
    subject: str
    text: str
    html: str
    unsubscribe: str

    def as_email(self) -> EmailMessage:
        email = EmailMessage()
        email["From"], email["To"], email["Subject"] = self.sender, self.recipient, self.subject
        email["Date"] = formatdate(usegmt=True)
        email["Message-ID"] = f"<{self.message_id}@{parseaddr(self.sender)[1].rpartition('@')[2]}>"
        # The usual folding would turn a long address into encoded words, which mail clients do not follow.
        email.policy = email.policy.clone(max_line_length=998)
        email["List-Unsubscribe"] = f"<{self.unsubscribe}>"
        if self.unsubscribe.startswith("https:"):
            email["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
        email.set_content(self.text, cte="quoted-printable")
        email.add_alternative(self.html, subtype="html", cte="quoted-printable")
        return email


def compose(rows: pl.DataFrame, settings: OutreachSettings) -> Letter:
    learners = sorted(rows.iter_rows(named=True), key=lambda row: list(WORDING).index(row["reason"]))
    for row in learners:
        row["opening"] = WORDING[row["reason"]][1].format(deadline=_spelt(row["deadline"]))
    first, sender = learners[0], settings.sender or PREVIEW_SENDER
    name, address = parseaddr(sender)
    unsubscribe = settings.unsubscribe_url.replace("{recipient}", quote(first["recipient"], safe=""))
    unsubscribe = unsubscribe or f"mailto:{address}?subject=unsubscribe"
    subject = WORDING[first["reason"]][0]
    text, html = (
        _templates.get_template(f"message.{kind}").render(
            subject=subject, name=name, learners=learners, unsubscribe=unsubscribe
        )
        for kind in ("txt", "html")
    )
    return Letter(first["message_id"], sender, first["recipient"], subject, text, html, unsubscribe)


def planned_messages(plan: pl.DataFrame) -> list[pl.DataFrame]:
    """The plan's rows, a frame per message, earliest first."""
    return (
        plan.filter(pl.col("suppression").is_null())
        .sort("send_at", "message_id", "learner_id")
        .partition_by("message_id")
    )
