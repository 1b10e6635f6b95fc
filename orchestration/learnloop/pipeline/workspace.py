"""What every asset shares: the run's configuration, and the cohort partitions."""

import math
from collections.abc import Iterable, Sequence
from datetime import date

import dagster as dg
from pydantic import Field

from learnloop.errors import UserError
from learnloop.features.refresh import COHORT_TABLE
from learnloop.frames import scan
from learnloop.home import Home
from learnloop.intake.snapshot import Snapshot, read_snapshot
from learnloop.settings import Settings
from learnloop.store import Store

COHORT = "cohort"
COHORTS = dg.DynamicPartitionsDefinition(name=COHORT)
FEWEST_COHORTS_PER_RUN = 3
RANGE_TAGS = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
PARTITION_TAGS = (*RANGE_TAGS, "dagster/partition")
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


def cohort_ranges(home: Home) -> dg.BackfillPolicy:
    """A run takes seconds to start whatever it builds, so a backfill of all cohorts has no more than can go at once."""
    share = math.ceil(len(listed_cohorts(home)) / home.settings().operations.runs_at_once)
    return dg.BackfillPolicy.multi_run(max(share, FEWEST_COHORTS_PER_RUN))


def listed_cohorts(home: Home) -> list[str]:
    """Those that the last run found, even if the data has changed since."""
    table = home.features / f"{COHORT_TABLE}.parquet"
    return scan(table).collect()["cohort"].to_list() if table.exists() else []


def is_whole_run(context: dg.AssetExecutionContext) -> bool:
    return WHOLE_RUN.items() <= context.run.tags.items()


def range_tags(cohorts: Sequence[str]) -> dict[str, str]:
    return dict(zip(RANGE_TAGS, (cohorts[0], cohorts[-1]), strict=True))


def cohorts_to_build(context: dg.AssetExecutionContext, store: Store) -> list[str]:
    """A whole run also builds the cohorts that it found after it was launched."""
    return store.cohorts() if is_whole_run(context) else list(context.partition_keys)


def sync_cohorts(instance: dg.DagsterInstance, cohorts: Iterable[str]) -> None:
    """Make Dagster's partitions these cohorts, in calendar order, which is the order of its ranges."""
    wanted, known = sorted(set(cohorts)), list(instance.get_dynamic_partitions(COHORT))
    if wanted[: len(known)] != known:
        for cohort in known:
            instance.delete_dynamic_partition(COHORT, cohort)
    if wanted != known:
        instance.add_dynamic_partitions(COHORT, wanted)
