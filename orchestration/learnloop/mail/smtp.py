"""The connection to the mail server. It goes command by command, to know if a message can have been taken."""

import os
import re
import smtplib
import socket
import ssl
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress

from learnloop.mail.replies import Reply, judge_refusal
from learnloop.util.errors import UserError
from learnloop_ml.outreach.settings import OutreachSettings

CLOSING = 421
PAUSES = (0, 0, 1)
"""The seconds before each attempt at one message."""
TIMEOUT = 60
ACCEPTANCE_TIMEOUT = 600
"""RFC 5321 gives a server this long to accept a message. Giving up sooner would leave its fate unknown."""


class Dropped(Exception):
    """The connection ended, and the server did not take the message."""


class Server:
    """Connects at the first message, and again whenever the server hangs up."""

    def __init__(self, settings: OutreachSettings) -> None:
        self._settings = settings
        self._smtp: smtplib.SMTP | None = None
        self._is_in_message = False

    def hand_over(
        self, sender: str, recipient: str, content: bytes, claim: Callable[[], None], release: Callable[[], None]
    ) -> Reply:
        """`claim` is called before the server can take the message, and `release` if it then says that it has not."""
        for pause in PAUSES:
            time.sleep(pause)
            try:
                smtp = self._smtp or self._connect()
                reply = self._offer(smtp, sender, recipient, content) or self._commit(smtp, claim, release)
            except (Dropped, smtplib.SMTPServerDisconnected) as error:
                words = str(error)
                self.close()
                continue
            if reply.verdict != "sent":
                self._reset()
            return reply
        raise self.stopped(words)

    def close(self) -> None:
        if self._smtp:
            # Inside a message, QUIT would be one more line of it.
            if not self._is_in_message:
                with suppress(OSError):
                    self._smtp.quit()
            self._smtp.close()
        self._smtp, self._is_in_message = None, False

    def stopped(self, words: str) -> UserError:
        return UserError(f"Sending through {self._settings.smtp_host}:{self._settings.smtp_port} stopped: {words}")

    def _connect(self) -> smtplib.SMTP:
        settings = self._settings
        try:
            tls = ssl.create_default_context(cafile=settings.smtp_ca_file or None)
            if settings.smtp_tls == "implicit":
                self._smtp = smtplib.SMTP_SSL(settings.smtp_host, settings.smtp_port, timeout=TIMEOUT, context=tls)
            else:
                self._smtp = smtplib.SMTP(settings.smtp_host, settings.smtp_port, timeout=TIMEOUT)
                self._smtp.starttls(context=tls)
            self._smtp.ehlo_or_helo_if_needed()
            if settings.smtp_user:
                _log_in(self._smtp, settings.smtp_user, os.environ.get("LEARNLOOP_SMTP_PASSWORD", ""))
        except smtplib.SMTPResponseException as error:
            words = _words(error.smtp_code, error.smtp_error)
            raise (Dropped(words) if error.smtp_code == CLOSING else self.stopped(words)) from None
        except smtplib.SMTPServerDisconnected:
            raise
        except OSError as error:
            raise self.stopped(str(error)) from None
        # Or the short line that ends a message would wait for the server to acknowledge the rest.
        _socket(self._smtp).setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return self._smtp

    def _offer(self, smtp: smtplib.SMTP, sender: str, recipient: str, content: bytes) -> Reply | None:
        """Send all but the line that ends the message. None if the server has gone along so far."""
        is_ascii = (sender + recipient).isascii()
        if not (is_ascii or smtp.has_extn("smtputf8")):
            return Reply("unsendable" if sender.isascii() else "server", "it takes only addresses in ASCII")
        code, text = smtp.mail(sender, [] if is_ascii else ["SMTPUTF8"])
        if code != 250:
            return _refusal(code, text)._replace(verdict="server")
        code, text = smtp.rcpt(recipient)
        if code not in (250, 251):
            return _refusal(code, text)
        code, text = smtp.docmd("DATA")
        if code != 354:
            return _refusal(code, text)
        self._is_in_message = True
        # A line that starts with a full stop gets another, which the server takes off again.
        smtp.send(re.sub(rb"(?m)^\.", b"..", content))
        return None

    def _commit(self, smtp: smtplib.SMTP, claim: Callable[[], None], release: Callable[[], None]) -> Reply:
        _socket(smtp).settimeout(ACCEPTANCE_TIMEOUT)
        claim()
        try:
            smtp.send(b".\r\n")
            code, text = smtp.getreply()
        except OSError as error:
            code, text = -1, str(error).encode()
        if not 200 <= code < 600:
            raise self.stopped(f"{text.decode(errors='replace')}. One message may have arrived, and is not sent again")
        self._is_in_message = False
        _socket(smtp).settimeout(TIMEOUT)
        if code < 300:
            return Reply("sent", _words(code, text))
        release()
        return _refusal(code, text)

    def _reset(self) -> None:
        """Servers allow only so many commands that carry no mail, and then hang up."""
        with suppress(OSError):
            if self._smtp and self._smtp.rset()[0] == 250:
                return
        self.close()


def _refusal(code: int, text: bytes) -> Reply:
    if code == CLOSING:
        raise Dropped(_words(code, text))
    return Reply(judge_refusal(code, text.decode(errors="replace")), _words(code, text))


def _words(code: int, text: bytes | str) -> str:
    return " ".join([str(code), *(text.decode(errors="replace") if isinstance(text, bytes) else text).split()])


def _socket(smtp: smtplib.SMTP) -> socket.socket:
    assert smtp.sock
    return smtp.sock


def _log_in(smtp: smtplib.SMTP, user: str, password: str) -> None:
    if (user + password).isascii():
        smtp.login(user, password)
        return

    # RFC 4616 asks for UTF-8, and smtplib writes only ASCII.
    def encoded(text: str) -> str:
        return b64encode(text.encode(errors="surrogateescape")).decode()

    if "PLAIN" in smtp.esmtp_features.get("auth", "").upper():
        lines = ["AUTH PLAIN " + encoded(f"\0{user}\0{password}")]
    else:
        lines = ["AUTH LOGIN", encoded(user), encoded(password)]
    for line in lines:
        code, text = smtp.docmd(line)
        if code != 334:
            break
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, text)
