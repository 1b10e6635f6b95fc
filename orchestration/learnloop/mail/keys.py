"""Keyed hashes, which stand for addresses in the home's records and in unsubscribe links."""

import hmac
import re
import secrets

import polars as pl

from learnloop.home import Home
from learnloop.util.errors import UserError
from learnloop.util.files import replacing

KEY_LENGTH = 32
CHECK_LENGTH = 8
TOKEN = re.compile(f"[0-9a-f]{{{KEY_LENGTH + CHECK_LENGTH}}}")
# Parents give each child an address such as mum+ann@example.com, and read them all in one place.
TAG = re.compile(r"^([^+@ ]+)\+[^@]*@")


class Keys:
    def __init__(self, home: Home) -> None:
        path = home.mail / "secret"
        with home.lock("secret"):
            if not path.exists():
                if (home.mail / "refusals.parquet").exists():
                    raise UserError(f"{path} is missing, and refusals cannot be read without it, so restore it.")
                with replacing(path) as draft:
                    draft.touch(0o600)
                    draft.write_text(secrets.token_hex(32))
        self._secret = path.read_bytes().strip()

    def of_mailboxes(self, mailboxes: pl.Series) -> pl.Series:
        return pl.Series("key", [mailbox and self._key(mailbox) for mailbox in mailboxes], pl.String)

    def of_learners(self, learners: pl.Series) -> pl.Series:
        """A learner's own key holds wherever they move."""
        return self.of_mailboxes("learner " + learners)

    def token(self, mailbox: str) -> str:
        """The mailbox's key, and digits by which a token can be checked without the address."""
        key = self._key(mailbox)
        return key + self._hash(f"token {key}")[:CHECK_LENGTH]

    def key_in(self, token: str) -> str | None:
        """None for a token that this home did not make."""
        key, check = token[:KEY_LENGTH], token[KEY_LENGTH:]
        return key if hmac.compare_digest(check, self._hash(f"token {key}")[:CHECK_LENGTH]) else None

    def _key(self, mailbox: str) -> str:
        return self._hash(TAG.sub(r"\1@", mailbox) if "+" in mailbox else mailbox)[:KEY_LENGTH]

    def _hash(self, text: str) -> str:
        return hmac.digest(self._secret, text.encode(), "sha256").hex()
