"""Scratch DuckDB databases. No database outlives its step, so a reader never blocks a build."""

import glob
from functools import cache
from pathlib import Path

import duckdb


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def parquet(*paths: Path) -> str:
    """SQL that reads the files as one table."""
    # A folder such as `data [old]` must not be taken for a pattern.
    names = ", ".join(literal(glob.escape(str(path))) for path in paths)
    return f"read_parquet([{names}], hive_partitioning = false, union_by_name = true)"


def connect(scratch: Path, name: str = ":memory:") -> duckdb.DuckDBPyConnection:
    """Open a database in memory that spills into `scratch`, ignores the machine's zone and downloads nothing."""
    db = duckdb.connect(name)
    db.execute(f"""
        set global autoinstall_known_extensions = false;
        set global TimeZone = 'UTC';
        set global temp_directory = {literal(scratch / "spill")};
        set enable_progress_bar = false""")
    return db


@cache
def available_gb() -> float:
    """The memory of the machine, or of the container if that has less.

    DuckDB reads the container's limit, and by default allows itself 80% of what there is.
    """
    with duckdb.connect() as db:
        [(default,)] = db.execute("select parse_formatted_bytes(current_setting('memory_limit'))").fetchall()
    return float(default / 0.8 / 1e9)


def reserved_words() -> set[str]:
    """What cannot name a table or a column without quotes."""
    with duckdb.connect() as db:
        return {
            word for word, kind in db.sql("from duckdb_keywords()").fetchall() if kind in ("reserved", "type_function")
        }
