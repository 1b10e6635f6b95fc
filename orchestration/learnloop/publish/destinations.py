"""Brings every place that LEARNLOOP_PUBLISH_URL names up to date."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from learnloop.home import Home
from learnloop.home.erasures import Erasures, read_erasures
from learnloop.publish.outputs import Destination, Owner, Release, WouldMix
from learnloop.remote.address import Address, parse_url
from learnloop.settings.connections import ConnectionSettings
from learnloop.util.errors import UserError

VARIABLE = "LEARNLOOP_PUBLISH_URL"


@dataclass
class Outcome:
    published: list[str] = field(default_factory=list)
    """The places, without their passwords."""
    withheld: list[str] = field(default_factory=list)
    """For each other place, why it was left as it was."""


def destinations() -> list[Address]:
    found = [parse_url(url, VARIABLE) for url in os.environ.get(VARIABLE, "").split()]
    if any(place.kind == "mysql" for place in found):
        raise UserError(f"{VARIABLE} names MySQL, and learnloop publishes to PostgreSQL and S3.")
    return found


def update_destinations(home: Home, settings: ConnectionSettings, release: Release | None) -> Outcome:
    """Carry out the erasures, and then publish the release, if there is one. No place's failure holds up another."""
    erasures, outcome, failures = read_erasures(home), Outcome(), []
    for place in destinations() if erasures or release else ():
        try:
            with _opened(place, home, settings, erasures) as destination:
                if erasures:
                    destination.erase()
                if release:
                    destination.publish(release)
                    outcome.published.append(str(place))
        except WouldMix as reason:
            outcome.withheld.append(str(reason))
        except UserError as error:
            failures.append(error)
    if failures:
        raise UserError(" ".join(map(str, failures)), " ".join(failure.safe for failure in failures))
    return outcome


@contextmanager
def _opened(place: Address, home: Home, settings: ConnectionSettings, erasures: Erasures) -> Iterator[Destination]:
    owner = Owner.of(home, erasures)
    with home.scratch() as scratch:
        # The drivers take a while to load, so only the one that is needed does.
        if place.kind == "s3":
            from learnloop.publish.bucket import BucketDestination

            destination: Destination = BucketDestination(place, settings, owner, erasures, scratch)
        else:
            from learnloop.publish.postgres import PostgresDestination

            destination = PostgresDestination(place, settings, owner, erasures)
        with closing(destination):
            yield destination
