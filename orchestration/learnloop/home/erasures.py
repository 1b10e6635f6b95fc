"""The learners who are erased. The home keeps salted hashes of their ids, so an erasure outlasts its file."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, Field

from learnloop.home import Home
from learnloop.util.database import literal
from learnloop.util.files import write_text
from learnloop.util.ids import canonical_id


class Erasures(BaseModel):
    salt: str = Field(default_factory=lambda: secrets.token_hex(16))
    hashes: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.hashes)

    @property
    def digest(self) -> str:
        """Changes whenever an erasure is added."""
        return hashlib.sha256("".join(sorted(self.hashes)).encode()).hexdigest()[:16]

    def among(self, ids: Iterable[str]) -> set[str]:
        """Those of `ids` that are erased, in their canonical spelling or in the one that they have."""
        if not self:
            return set()
        return {learner for learner in ids if {*map(self.hash, {learner, canonical_id(learner)})} & self.hashes}

    def adding(self, hashes: Iterable[str]) -> "Erasures":
        return Erasures(salt=self.salt, hashes=self.hashes | set(hashes))

    def hash(self, learner: str) -> str:
        # A program that took the ids for numbers may have written 7 as 7.0 in one file and not in another.
        whole = re.sub(r"^([0-9]+)\.0$", r"\1", learner)
        return hashlib.sha256((self.salt + whole).encode()).hexdigest()

    def hash_sql(self, learner: str) -> str:
        return rf"sha256({literal(self.salt)} || regexp_replace({learner}, '^([0-9]+)\.0$', '\1'))"

    def save(self, home: Home) -> None:
        write_text(erasures_file(home), self.model_dump_json())


def erasures_file(home: Home) -> Path:
    return home.root / "erasures.json"


def read_erasures(home: Home) -> Erasures:
    path = erasures_file(home)
    return Erasures.model_validate_json(path.read_bytes()) if path.exists() else Erasures()
