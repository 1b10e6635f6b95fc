"""Brings a home of an earlier format up to date. A migration can be run again, since a kill may cut it short."""

import shutil
from collections.abc import Callable

from learnloop.home import FORMAT_VERSION, Home
from learnloop.settings import Settings
from learnloop.upkeep.mail_of_0_2 import LEARNER_ID, keep_drawn_arms, keep_refusals, respell_ledger
from learnloop.util.files import replacing
from learnloop.util.frames import scan

RISK_TABLES = ("reengagement", "new_learner_risk", "subscriber_risk")


def _drop_stamps_and_champions(home: Home, settings: Settings) -> None:
    """Data versions and MLflow's registry take their place. Tables and models follow from the data, and are rebuilt."""
    for name in ("stamps", "models"):
        shutil.rmtree(home.root / name, ignore_errors=True)


def _respell_risk_history(home: Home, settings: Settings) -> None:
    """Ids that are e-mail addresses are now read in lower case, and their risks must still meet their outcomes."""
    for path in [path for name in RISK_TABLES for path in (home.history / name).glob("*.parquet")]:
        risks = scan(path).collect()
        if risks["learner_id"].str.contains("@").any():
            with replacing(path) as draft:
                risks.with_columns(LEARNER_ID).unique("learner_id", keep="first").write_parquet(draft)


MIGRATIONS: dict[int, list[Callable[[Home, Settings], None]]] = {
    1: [keep_drawn_arms, keep_refusals, respell_ledger, _respell_risk_history, _drop_stamps_and_champions]
}
"""What takes a home from each format to the next."""


def migrate(home: Home, settings: Settings) -> None:
    """Call this before the input is read, while the tables are still those that the earlier release left."""
    for version in range(home.record().format_version, FORMAT_VERSION):
        for migration in MIGRATIONS[version]:
            migration(home, settings)
        home.update_record(format_version=version + 1)
