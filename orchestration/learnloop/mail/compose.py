"""One message from its rows of the contact plan. Its words are all in the templates, which a team can replace."""

import re
from datetime import timedelta
from typing import Any
from urllib.parse import quote, urlsplit

import jinja2
import polars as pl

from learnloop.home import Home
from learnloop.mail.keys import Keys
from learnloop.mail.letter import Letter, parse_sender
from learnloop.util.errors import UserError
from learnloop_ml.outreach.settings import OutreachSettings
from learnloop_ml.outreach.triggers import REASONS

LONGEST_LINK = 970
"""With its header's name, a link must fit the 998 characters of a line (RFC 5322)."""
SHOWN = [
    *["reason", "audience", "siblings", "told_apart_by", "birth_order", "display_name", "program", "country"],
    *["signed_up_on", "auto_renew"],
]
"""The columns of the plan that templates see."""

Fields = dict[str, Any]


class Composer:
    def __init__(self, home: Home, settings: OutreachSettings) -> None:
        self._settings, self._keys = settings, Keys(home)
        self._sender = parse_sender(settings.sender)
        self.address = self._sender.addr_spec if self._sender else ""
        loaders: list[jinja2.BaseLoader] = [jinja2.PackageLoader("learnloop.mail")]
        if settings.templates:
            if not (folder := home.root / settings.templates).is_dir():
                raise UserError(f"There is no folder {folder}, which outreach.templates names.")
            loaders.insert(0, jinja2.FileSystemLoader(folder, encoding="utf-8-sig"))
        self._templates = jinja2.Environment(
            loader=jinja2.ChoiceLoader(loaders),
            autoescape=jinja2.select_autoescape(),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            auto_reload=False,
        )

    def compose(self, rows: pl.DataFrame) -> Letter:
        ordered = sorted(
            rows.iter_rows(named=True), key=lambda row: (list(REASONS).index(row["reason"]), row["deadline"])
        )
        learners, first = [_learner(row) for row in ordered], ordered[0]
        # Siblings with the same news hear it once.
        news: dict[tuple[object, ...], list[Fields]] = {}
        for learner in learners:
            news.setdefault((learner["reason"], learner["last_day"], learner["auto_renew"]), []).append(learner)
        fields: Fields = {
            "learners": learners,
            "news": list(news.values()),
            "action": self._action(learners[0]),
            "name": self._sender.display_name if self._sender else "",
            "postal_address": self._settings.postal_address,
            "unsubscribe": self._unsubscribe_link(first["mailbox"]),
        }
        try:
            say = self._wording()
            subject = say["subject"](fields["news"][0])
            text, html = (
                self._templates.get_template(f"message.{kind}").render(fields, subject=subject, say=say)
                for kind in ("txt", "html")
            )
        except jinja2.TemplateSyntaxError as error:
            raise UserError(f"Line {error.lineno} of the template {error.name} is wrong: {error.message}") from None
        except (jinja2.TemplateError, KeyError, TypeError, UnicodeDecodeError) as error:
            raise UserError(f"A template in outreach.templates fails: {type(error).__name__}: {error}") from None
        return Letter(
            first["message_id"], self._sender, first["recipient"] or "", subject, text, html, fields["unsubscribe"]
        )

    def _wording(self) -> Fields:
        """The macros of wording.txt. Each gives one line of plain text, which the HTML then escapes."""

        def on_one_line(macro: Any) -> Any:
            return lambda *arguments: " ".join(macro(*arguments).split())

        macros = vars(self._templates.get_template("wording.txt").module)
        return {name: on_one_line(macro) for name, macro in macros.items() if callable(macro)}

    def _action(self, learner: Fields) -> Fields:
        """The one thing that the message asks for: its `kind`, a `url` if there is one, and the `item` to open."""
        is_renewal_by_hand = learner["reason"] == "renewal_at_risk" and learner["auto_renew"] is False
        if learner["reason"] == "trial_ending" or is_renewal_by_hand:
            kind = "renew" if is_renewal_by_hand else "subscribe"
            return {"kind": kind, "url": _link(self._settings.subscribe_url) or self._mail_link(kind), "item": None}
        item = next(iter(learner["recommendations"]), None)
        if item and item["url"]:
            return {"kind": "open", "url": item["url"], "item": item}
        return {"kind": "learn", "url": _link(self._settings.learn_url), "item": item}

    def _unsubscribe_link(self, mailbox: str) -> str | None:
        token, url = self._keys.token(mailbox), self._settings.unsubscribe_url
        if not url:
            return self._mail_link(f"unsubscribe {token}")
        if "{token}" not in url:
            parts = urlsplit(url)
            url = parts._replace(query="&".join(filter(None, [parts.query, "token={token}"]))).geturl()
        link = _link(url.replace("{token}", token).replace("{recipient}", quote(mailbox, safe="")))
        if link is None:
            raise UserError(f"outreach.unsubscribe_url gives links of over {LONGEST_LINK} characters, so shorten it.")
        return link

    def _mail_link(self, subject: str) -> str | None:
        return f"mailto:{quote(self.address, safe='@')}?subject={quote(subject)}" if self.address else None


def planned_messages(plan: pl.DataFrame) -> list[pl.DataFrame]:
    """The plan's rows, a frame per message, with the most at stake first."""
    return plan.filter(pl.col("suppression").is_null()).sort("priority", "learner_id").partition_by("message_id")


def _learner(row: Fields) -> Fields:
    items = [item | {"url": _link(item["url"])} for item in row["recommendations"]]
    # The deadline is the first day without access.
    return {name: row[name] for name in SHOWN} | {"last_day": row["deadline"] - timedelta(1), "recommendations": items}


def _link(url: str | None) -> str | None:
    """A web address in ASCII, without spaces. Anything else is no link."""
    link = quote((url or "").strip(), safe="%/:?#[]@!$&'()*+,;=~")
    return link if re.match(r"(?i)https?://", link) and len(link) <= LONGEST_LINK else None
