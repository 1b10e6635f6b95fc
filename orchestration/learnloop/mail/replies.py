"""Whom a mail server's refusal is about. Codes are those of RFC 5321 and RFC 3463; many servers give only words."""

import re
from typing import Literal, NamedTuple

Verdict = Literal["sent", "deferred", "bounced", "unclear", "unsendable", "server"]

NEEDS_LOGIN = {530, 534, 535, 538}
NO_SUCH_ADDRESS = r"\b5\.(1\.(1|2|3|6|10)|2\.1)\b"
NO_SUCH_USER = (
    r"(unknown|invalid|no such|unrouteable|unroutable) (user|recipient|mailbox|address)"
    r"|(user|recipient|mailbox|account) (is )?(unknown|not found|does not exist|disabled)"
)
MAILBOX_FULL = r"\b[45]\.2\.2\b|\b(mailbox|inbox|recipient)\b.*\b(full|over quota)|mailbox quota"
ABOUT_US = (
    r"relay|authenticat|authori[sz]|\bsender\b|quota|\blimit|too many|throttl|black ?list|block ?list|starttls"
    r"|not verified|suspended|remote domains"
)


class Reply(NamedTuple):
    verdict: Verdict
    words: str


def judge_refusal(code: int, text: str) -> Verdict:
    """For a refusal of a recipient, or of a message. Only a plain statement that the address is dead is a bounce."""
    # The address is often repeated, and may itself hold any word.
    text = re.sub(r"\S+@\S+", "", text.lower())
    if code in NEEDS_LOGIN:
        return "server"
    if code >= 500 and re.search(NO_SUCH_ADDRESS, text) and "sender" not in text:
        return "bounced"
    if re.search(MAILBOX_FULL, text):
        return "deferred"
    if re.search(ABOUT_US, text):
        return "server"
    if code < 500:
        return "deferred"
    return "bounced" if re.search(NO_SUCH_USER, text) else "unclear"
