"""Joins the parts of a table into its raw table, counting overlapping rows once."""

import os
import shutil
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from learnloop.intake.billing.snapshots import coupon_notes, version_keys, with_history
from learnloop.intake.formats.source import FLAW, LINE
from learnloop.intake.headers import plain
from learnloop.intake.merging.parts import REST, Account, Part
from learnloop.intake.merging.staff import offer_staff
from learnloop.settings.schema import MEASURE_PREFIX, SQL_TYPES, InputTable
from learnloop.util.database import identifier, literal, parquet


def merge(
    db: duckdb.DuckDBPyConnection,
    table: InputTable,
    parts: Sequence[Part],
    folder: Path,
    target: Path,
    staff: frozenset[str] = frozenset(),
) -> list[Account]:
    """Write the raw table to `target`, and return each file's account.

    Parts come oldest first. The rows of `staff` are left out, and count as filtered.
    """
    accounts = [part.account.model_copy() for part in parts]
    filled = [(part, account) for part, account in zip(parts, accounts, strict=True) if part.rows]
    paths = [folder / str(part.rows) for part, _ in filled]
    target.unlink(missing_ok=True)
    if table.is_activity and len(parts) == 1 and not staff:
        try:
            os.link(paths[0], target)
        except OSError:  # Not every file system has links.
            shutil.copyfile(paths[0], target)
        return accounts

    further = sorted({name for part in parts for name in part.origins} - table.columns.keys())
    names = [*table.columns, "has_time", *further] if table.is_activity else [*table.columns, *further]
    rest = [REST] if any(part.compared for part in parts) else []
    offer_staff(db, staff)
    of_staff = " or ".join(f"{column} in (from staff)" for column in table.learner_columns) if staff else ""
    rows = f"(select *, file_index::integer as __file from {parquet(*paths)})"
    db.execute(f"create or replace view offered as from {rows} where not ({of_staff or 'false'})")
    for number, count in db.sql(
        f"select __file, count(*) from {rows} where {of_staff or 'false'} group by 1"
    ).fetchall():
        account = filled[number][1]
        account.loaded, account.filtered = account.loaded - count, account.filtered + count
    if table.is_activity:
        # A column that an export gains or loses does not make its old rows new.
        shared = [name for name in table.key or names if all(_has(part, name) for part, _ in filled)]
        is_apart = table.happened_at in shared and not _overlap(db, str(table.happened_at))
        kept, counts = ("offered", "select 0, 0, 0 where false") if is_apart else _activity(db, [*shared, *rest])
    else:
        # An id that only some files have cannot tell their rows apart.
        key = [name for name in table.key if all(name in part.origins for part, _ in filled)]
        kept, counts = _records(db, table, key, names, rest)
    if table.name == "contracts":
        kept = with_history(kept, names)
        accounts[-1].notes = [*accounts[-1].notes, *coupon_notes(db)]
    db.execute(f"copy (select {', '.join(names)} from {kept}) to {literal(target)}")
    for number, duplicate, conflicting in db.execute(counts).fetchall():
        account = filled[number][1]
        account.loaded, account.duplicate, account.conflicting = account.loaded - duplicate, duplicate, conflicting
    return accounts


def write_empty(table: InputTable, target: Path) -> None:
    types = {"varchar": pa.string(), "timestamp": pa.timestamp("us"), "double": pa.float64(), "integer": pa.int32()}
    columns = {name: types.get(SQL_TYPES[kind], pa.bool_()) for name, kind in table.columns.items()}
    pq.write_table(pa.schema(columns | ({"has_time": pa.bool_()} if table.is_activity else {})).empty_table(), target)


def join_input(db: duckdb.DuckDBPyConnection, name: str, files: int) -> dict[int, int]:
    """Turn the tables `__file_N` into one that SQL can name, and return how many rows each has in it."""
    each = (f"select * exclude ({LINE}) from __file_{number} where {FLAW} is null" for number in range(files))
    rows, held = " union all by name ".join(each), identifier(f"__{name}")
    if files > 1:
        rows = f"""
            with marked as (select *, hash(*columns(* exclude (__file))) as __row from ({rows})),
            counted as (select __row, __file, count(*) as times from marked group by all),
            fullest as (select __row, arg_max(__file, (times, __file)) as __file from counted group by __row)
            select * exclude (__row) from marked semi join fullest using (__row, __file)"""
    db.execute(f"set max_expression_depth = {1000 + 10 * files}")
    db.execute(f"create table {held} as {rows}")
    db.execute(f"create view {identifier(name)} as select * exclude (__file, {FLAW}) from {held}")
    db.execute("".join(f"drop table __file_{number};" for number in range(files)))
    return dict(db.execute(f"select __file, count(*) from {held} group by 1").fetchall())


def _has(part: Part, column: str) -> bool:
    """A measure that is empty throughout a file is among its unused columns."""
    return column in part.origins or plain(column.removeprefix(MEASURE_PREFIX)) in part.unused


def _overlap(db: duckdb.DuckDBPyConnection, time: str) -> bool:
    """Files of separate periods, such as a database's months, share no row, and need not be compared."""
    spans = db.sql(f"select min({time}), max({time}), count(*) - count({time}) from offered group by __file").fetchall()
    if any(undated for _, _, undated in spans):
        return True
    return any(later[0] <= earlier[1] for earlier, later in pairwise(sorted(spans)))


def _activity(db: duckdb.DuckDBPyConnection, compared: list[str]) -> tuple[str, str]:
    """A row counts as often as in the file that has it most."""
    # Two different rows would have to share both their learner's hash and their own.
    identity = f"hash(learner_id) as __learner, hash({', '.join(compared)}) as __row"
    db.execute(f"""
        create or replace view marked as select *, {identity} from offered;
        create or replace table repeats as
        with shared as (select __row from marked group by __row having min(__file) <> max(__file))
        select __learner, __row, __file, count(*) as times from marked semi join shared using (__row)
        group by __learner, __row, __file
        qualify __file <> arg_max(__file, times * 4294967296 + __file) over (partition by __learner, __row)""")
    return (
        "marked anti join repeats using (__learner, __row, __file)",
        "select __file, sum(times), 0 from repeats group by 1",
    )


def _records(
    db: duckdb.DuckDBPyConnection, table: InputTable, keys: list[str], names: list[str], rest: list[str]
) -> tuple[str, str]:
    """Identical rows count once, and the newest file that has a key holds its rows."""
    if table.name == "contracts":
        keys = version_keys(keys)
    key, row = ", ".join(keys or table.key), ", ".join(names)
    newest = f"from offered qualify __file = max(__file) over (partition by {key})"
    if len(table.key) == 1:
        # Within a file the earliest row wins, so that no row from after the as-of day can displace one from before.
        order = f"{table.happened_at or LINE} nulls first, {LINE} desc"
        refusal = "replace (bool_and(contact_allowed) over same as contact_allowed)"
        kept = f"""
            select * {refusal if table.name == "learners" else ""} from ({newest})
            window same as (partition by {key})
            qualify row_number() over (partition by {", ".join([key, *table.repeats_by])} order by {order}) = 1"""
    else:
        kept = f"from ({newest}) qualify row_number() over (partition by {', '.join(names + rest)} order by {LINE}) = 1"
    db.execute(f"create or replace table kept as {kept}")
    if later := table.filled_later:
        same = [f"kept.{name} is not distinct from fuller.{name}" for name in names + rest if name not in later]
        agrees = [f"(kept.{name} is null or kept.{name} = fuller.{name})" for name in later]
        db.execute(f"""
            create or replace table kept as from kept anti join kept as fuller
            on {" and ".join(same + agrees)} and kept.{LINE} <> fuller.{LINE}""")
    counts = f"""
        select __file, count(*), count_if(hash({row}) not in (select hash({row}) from kept))
        from offered anti join kept using (__file, {LINE}) group by 1"""
    return f"kept order by __file, {LINE}", counts
