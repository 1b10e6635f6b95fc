"""What is published, and on whose behalf."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from learnloop.home import Home
from learnloop.home.erasures import Erasures
from learnloop.remote.address import Address, address
from learnloop.util.digests import digest
from learnloop.util.errors import UserError

CANNOT_PUBLISH = "cannot be published to"


@dataclass(frozen=True)
class Output:
    name: str
    path: Path
    description: str
    grain: Sequence[str]
    descriptions: Mapping[str, str]
    """Of its columns."""

    @cached_property
    def version(self) -> str:
        with self.path.open("rb") as file:
            contents = hashlib.file_digest(file, "sha256").hexdigest()
        return digest(contents, self.description, self.grain, self.descriptions)


@dataclass(frozen=True)
class Release:
    """The outputs of one run. One that is neither here nor behind is absent, since the data cannot support it."""

    as_of: date
    outputs: Sequence[Output]
    behind: Sequence[str] = ()
    """Those that the run left out, which are still of an earlier run."""

    def refuse_mix(self, published: Sequence[str]) -> None:
        if stale := sorted(set(published) & set(self.behind)):
            raise WouldMix(f"this run left out {stale[0]}, which would then be older than the rest")


class WouldMix(Exception):
    """The message is the reason why nothing is published."""


class Owner(NamedTuple):
    """A home is known by itself, wherever it has moved, or by its DATA, if it has been made anew."""

    home: str
    data: str

    @classmethod
    def of(cls, home: Home, erasures: Erasures) -> "Owner":
        data = home.data()
        return cls(digest("owner", erasures.salt), digest(data if isinstance(data, Path) else address(data)))

    def refuse_other(self, other: "Owner", place: Address) -> None:
        if self.home != other.home and self.data != other.data:
            raise UserError(
                f"{place} holds the outputs of another home, so publish to another schema or prefix, or replace them "
                "with --set connections.take_over=true."
            )


class Destination(Protocol):
    def erase(self) -> None:
        """Take the erased learners out of what is there."""

    def publish(self, release: Release) -> None:
        """Replace what is there, all at once or not at all."""

    def close(self) -> None: ...
