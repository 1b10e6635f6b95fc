"""The cohorts as Dagster's partitions."""

import math
from collections.abc import Iterable, Sequence

import dagster as dg

from learnloop.dbt.refresh import COHORT_TABLE
from learnloop.defs.workspace import is_whole_run
from learnloop.home import Home
from learnloop.home.store import Store
from learnloop.util.frames import scan

COHORT = "cohort"
COHORTS = dg.DynamicPartitionsDefinition(name=COHORT)
FEWEST_COHORTS_PER_RUN = 3
RANGE_TAGS = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
PARTITION_TAGS = (*RANGE_TAGS, "dagster/partition")


def cohort_ranges(home: Home) -> dg.BackfillPolicy:
    """A run takes seconds to start whatever it builds, so a backfill of all cohorts has no more than can go at once."""
    share = math.ceil(len(listed_cohorts(home)) / home.settings().operations.runs_at_once)
    return dg.BackfillPolicy.multi_run(max(share, FEWEST_COHORTS_PER_RUN))


def listed_cohorts(home: Home) -> list[str]:
    """Those that the last run found, even if the data has changed since."""
    table = home.features / f"{COHORT_TABLE}.parquet"
    return scan(table).collect()["cohort"].to_list() if table.exists() else []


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
