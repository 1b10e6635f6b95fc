"""Records the refusals in DATA, at every run and before every sending, since the next export may lack them."""

from dataclasses import replace

import polars as pl

from learnloop.home import Home
from learnloop.home.erasures import Erasures
from learnloop.intake.latest import Latest, reading_latest
from learnloop.mail.consent import NO_MESSAGES, Export, record_export
from learnloop.settings import Settings


def record_refusals(home: Home, settings: Settings) -> None:
    """For a run, which has read the erasures already."""
    with reading_latest(home, settings) as latest:
        _record(home, settings, latest, latest.known_erasures)


def read_before_sending(home: Home, settings: Settings) -> tuple[Export, pl.DataFrame]:
    """The newest export, with its refusals recorded, and the newest contracts."""
    with reading_latest(home, settings) as latest:
        export = _record(home, settings, latest, latest.erasures())
        return export, latest.contracts()


def _record(home: Home, settings: Settings, latest: Latest, erasures: Erasures) -> Export:
    export = Export(latest.answers(), NO_MESSAGES, erasures, latest.is_remote("learners"))
    try:
        export = replace(export, messages=latest.messages())
    finally:
        # A bad file of messages must not cost the refusals among the answers.
        record_export(home, export, settings.outreach)
    return export
