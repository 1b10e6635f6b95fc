"""What every asset shares: the run's configuration and tags."""

from datetime import date

import dagster as dg
from pydantic import Field

from learnloop.errors import UserError
from learnloop.home import Home
from learnloop.intake.snapshot import Snapshot, read_snapshot
from learnloop.settings import Settings
from learnloop.store import Store

# Only the runs of a command have this tag.
ROUTE = "learnloop/route"
# Runs with this tag read the input, and so they go one at a time.
WHOLE_RUN = {"learnloop/scope": "whole"}


class Workspace(dg.ConfigurableResource):
    root: str | None = Field(default=None, description="The home. By default, that of the server.")
    as_of: str | None = Field(default=None, description="YYYY-MM-DD. By default, the day after the newest activity.")
    overrides: list[str] = Field(default=[], description="Settings for this run alone, such as features.grace_days=7.")
    retrain: bool = Field(default=True, description="False trains only what has no model in service.")
    rebuild: bool = Field(default=False, description="True builds feature tables even where nothing has changed.")
    by_clock: bool = Field(default=False, description="True judges a stale log by the clock, as schedules do.")

    def home(self) -> Home:
        return Home(self.root)

    def settings(self) -> Settings:
        return self.home().settings(self.overrides)

    def requested_day(self) -> date | None:
        return date.fromisoformat(self.as_of) if self.as_of else None

    def open(self) -> tuple[Store, Snapshot, Settings]:
        """The published tables, as of the last intake."""
        home, settings = self.home(), self.settings()
        snapshot = read_snapshot(home)
        return Store(home, snapshot.stamp(settings)), snapshot, settings

    def state(self) -> tuple[date | None, str | None]:
        """The as-of day and the stamp of those tables, once input has been read."""
        try:
            store, snapshot, _ = self.open()
        except UserError:
            return None, None
        return snapshot.as_of, store.stamp


def is_whole_run(context: dg.AssetExecutionContext) -> bool:
    return WHOLE_RUN.items() <= context.run.tags.items()
