"""A finished message, and its form on the wire."""

import re
from dataclasses import dataclass
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, unquote

from learnloop.util.errors import UserError

SENDER = re.compile(r"(?P<name>[^<>\r\n]*?)\s*(?:^|<)(?P<user>[^\s@<>,;:()\"\\\[\]]+)@(?P<domain>[\w.-]+)>?")


def parse_sender(text: str) -> Address | None:
    """Read "Name <address>", in which the name may hold commas and needs no quotes, or an address alone."""
    if not text.strip():
        return None
    if not (parts := SENDER.fullmatch(text.strip())):
        raise UserError('The setting outreach.sender is wrong: write it as "Example School <hello@example.com>".')
    return Address(unquote(parts["name"]), parts["user"], parts["domain"])


@dataclass(frozen=True)
class Letter:
    message_id: str
    sender: Address | None
    """None in a preview, while the setting is empty."""
    recipient: str
    subject: str
    text: str
    html: str
    unsubscribe: str | None

    def headers(self) -> dict[str, str]:
        headers = {"From": str(self.sender or "(set outreach.sender)"), "Subject": self.subject}
        return headers | self._unfolded_headers()

    def as_bytes(self) -> bytes:
        """Lines have at most 78 characters, but for those of addresses and links."""
        assert self.sender
        is_ascii = (self.sender.addr_spec + self.recipient).isascii()
        email = EmailMessage(policy.SMTP.clone(utf8=not is_ascii, refold_source="none"))
        # A name that looks like an encoded word must stay text.
        email["From"], email["Subject"] = self.sender, self.subject.replace("=?", "= ?")
        email["Date"] = formatdate(usegmt=True)
        for name, value in self._unfolded_headers().items():
            email.set_raw(name, value)
        email.set_content(self.text, cte="quoted-printable")
        email.add_alternative(self.html, subtype="html", cte="quoted-printable")
        return email.as_string().encode()

    def _unfolded_headers(self) -> dict[str, str]:
        """Folding would turn a long one into encoded words, which mail clients do not follow."""
        headers = {"To": self.recipient}
        if self.sender:
            headers["Message-ID"] = f"<{self.message_id}@{self.sender.domain}>"
        if self.unsubscribe:
            headers["List-Unsubscribe"] = f"<{self.unsubscribe}>"
            if self.unsubscribe.startswith("https:"):
                headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
        # Out-of-office replies are not to answer it (RFC 3834).
        return headers | {"Auto-Submitted": "auto-generated"}
