"""What every asset shares: the run's configuration, and the cohort partitions."""

from datetime import date
from typing import Any

import dagster as dg
from pydantic import Field

from learnloop.home import Home
from learnloop.intake.snapshot import Snapshot, read_snapshot
from learnloop.settings import Settings
from learnloop.store import Store

COHORTS = dg.DynamicPartitionsDefinition(name="cohort")
# One dbt call costs seconds whatever it builds, so a backfill gives each run a range.
COHORT_RANGES = dg.BackfillPolicy.multi_run(max_partitions_per_run=3)


class Workspace(dg.ConfigurableResource):
    root: str = Field(description="The home.")
    as_of: str | None = Field(default=None, description="YYYY-MM-DD. By default, the day after the newest activity.")
    overrides: list[str] = Field(default=[], description="Settings for this run alone, such as features.grace_days=7.")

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


def table_metadata(rows: int | None, columns: dict[str, str]) -> dict[str, Any]:
    schema = dg.TableSchema([dg.TableColumn(name, kind) for name, kind in columns.items()])
    return {"dagster/column_schema": schema} | ({} if rows is None else {"dagster/row_count": rows})
