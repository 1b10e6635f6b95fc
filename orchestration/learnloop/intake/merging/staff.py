"""Who is staff. Their rows are left out of every table, so that nothing later has to know of them."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import duckdb

from learnloop.intake.merging.parts import Part
from learnloop.util.database import connect, parquet


def find_staff(logs: Sequence[Part], learners: Sequence[Part], folder: Path, scratch: Path) -> frozenset[str]:
    """Those who did a staff member's work in `logs`. The newest file of `learners` that says yes or no overrules it."""
    verdicts: dict[str, bool] = {}
    log_paths, learner_paths = (
        [folder / part.rows for part in parts if part.rows and "is_staff" in part.origins] for parts in (logs, learners)
    )
    if not log_paths and not learner_paths:
        return frozenset()
    with closing(connect(scratch)) as db:
        if log_paths:
            verdicts.update(
                db.sql(f"select distinct learner_id, true from {parquet(*log_paths)} where is_staff").fetchall()
            )
        if learner_paths:
            newest = "arg_max(is_staff, (file_index, is_staff))"
            stated = f"select learner_id, {newest} as says from {parquet(*learner_paths)} group by 1"
            matters = "says or not says and list_contains(?::varchar[], learner_id)"
            verdicts.update(db.execute(f"from ({stated}) where {matters}", [list(verdicts)]).fetchall())
    return frozenset(learner for learner, is_staff in verdicts.items() if is_staff)


def offer_staff(db: duckdb.DuckDBPyConnection, staff: frozenset[str]) -> None:
    """Make the table `staff`."""
    db.execute("create or replace table staff as select unnest(?::varchar[]) as learner_id", [sorted(staff)])
