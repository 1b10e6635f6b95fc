"""What every asset shares: the run's configuration and tags."""

from contextlib import suppress
from datetime import date

import dagster as dg
from pydantic import Field

from learnloop.defs.catalogue import Catalogue
from learnloop.home import Home
from learnloop.home.manifest import read_manifest
from learnloop.home.status import Status
from learnloop.home.store import Store
from learnloop.settings import Settings
from learnloop.util.errors import UserError

# Only the runs of a command have this tag.
ROUTE = "learnloop/route"
# Runs with this tag read the input, and so they go one at a time.
WHOLE_RUN = {"learnloop/scope": "whole"}


class Workspace(dg.ConfigurableResource):
    root: str | None = Field(default=None, description="The home. By default, that of the server.")
    as_of: str | None = Field(default=None, description="YYYY-MM-DD. By default, the day after the newest activity.")
    overrides: list[str] = Field(default=[], description="Settings for this run alone, such as features.grace_days=7.")
    retrain: bool = Field(default=True, description="False trains only what has no champion.")
    rebuild: bool = Field(default=False, description="True builds tables even where nothing has changed.")
    by_clock: bool = Field(default=False, description="True judges a stale log by the clock, as schedules do.")
    accept_input: bool = Field(default=False, description="True lets lost rows or a stalled table through, this once.")
    publish: bool = Field(default=True, description="False leaves alone what LEARNLOOP_PUBLISH_URL names.")
    areas: list[str] = Field(default=[], description="The areas that a whole run sets out to make. By default, all.")

    def home(self) -> Home:
        return Home(self.root)

    def settings(self) -> Settings:
        return self.home().settings(self.overrides)

    def requested_day(self) -> date | None:
        try:
            return date.fromisoformat(self.as_of) if self.as_of else None
        except ValueError:
            raise UserError(f"as_of is {self.as_of}, which is not a day written as YYYY-MM-DD.") from None

    def open(self, catalogue: Catalogue) -> tuple[Store, Settings]:
        """The published tables, as of the last intake, and this run's settings."""
        settings = self.settings()
        return catalogue.open(self.home(), settings), settings

    def locate(self, catalogue: Catalogue, status: Status) -> Status:
        """Give a step's status the as-of day and the version that the step has now, once input has been read."""
        with suppress(UserError):
            # Opening it would record this run's settings, and a run that failed must leave the last one readable.
            store = Store(self.home(), read_manifest(self.home()), catalogue.nodes(self.settings()))
            status.as_of, status.version = store.manifest.as_of, store.versions.of_step(status.name)
        return status


def is_whole_run(context: dg.AssetExecutionContext) -> bool:
    return WHOLE_RUN.items() <= context.run.tags.items()
