"""Brings a home of an earlier format up to date. A migration can be run again, since a kill may cut it short."""

import shutil
from collections.abc import Callable

from learnloop.home import FORMAT_VERSION, Home
from learnloop.settings import Settings
from learnloop.upkeep.mail_of_0_2 import keep_drawn_arms, keep_refusals, respell_ledger


def _drop_stamps_and_champions(home: Home, settings: Settings) -> None:
    """Data versions and MLflow's registry take their place. Tables and models follow from the data, and are rebuilt."""
    for name in ("stamps", "models"):
        shutil.rmtree(home.root / name, ignore_errors=True)


MIGRATIONS: dict[int, list[Callable[[Home, Settings], None]]] = {
    1: [keep_drawn_arms, keep_refusals, respell_ledger, _drop_stamps_and_champions]
}
"""What takes a home from each format to the next."""


def migrate(home: Home, settings: Settings) -> None:
    """Call this before the input is read, while the tables are still those that the earlier release left."""
    for version in range(home.record().format_version, FORMAT_VERSION):
        for migration in MIGRATIONS[version]:
            migration(home, settings)
        home.update_record(format_version=version + 1)
