"""A part is one file's good rows as Parquet, kept in the home so that the file need not be read again."""

from pathlib import Path
from uuid import uuid4

import duckdb
from pydantic import BaseModel, Field

from learnloop.home.erasures import Erasures
from learnloop.settings.schema import InputTable
from learnloop.util.database import literal, parquet

COUNTS = ("read", "loaded", "duplicate", "filtered", "rejected", "conflicting")
REST = "__rest"
"""A hash of the columns that are dropped, by which rows can still be compared."""


class Account(BaseModel):
    """What became of one file's rows: read = loaded + duplicate + filtered + rejected."""

    file: str
    read: int = 0
    duplicate: int = 0
    filtered: int = 0
    rejected: int = 0
    conflicting: int = 0
    """The duplicates that differed from the row that was kept."""
    loaded: int = 0
    read_as: str = ""
    notes: list[str] = []


class Part(BaseModel):
    key: str = ""
    """A hash of the file's size and time, and of the settings."""
    digest: str = ""
    """A hash of the file's bytes."""
    account: Account
    rows: str | None = None
    """The name of the Parquet file, unless the file has no header."""
    rejects: str | None = None
    """The name of a Parquet file of line, reason and the hashes of the row's learners."""
    origins: dict[str, str] = {}
    """The header or SQL behind each column."""
    unused: dict[str, str] = {}
    """The headers that are dropped, by their plain names."""
    compared: list[str] = []
    """The plain names of the columns in the hash."""
    conventions: dict[str, str] = {}
    erased: str = Erasures().digest
    has_respelled_ids: bool = False
    """The rows no longer show how the file spelt some ids, which a later erasure may go by."""
    also_erased: list[str] = []
    """The hashes of the canonical ids of those who are erased under the file's spelling."""
    examples: dict[str, str] = Field({}, exclude=True)
    """A value for each reason. It is shown on the terminal and never stored."""


def write(db: duckdb.DuckDBPyConnection, query: str, folder: Path) -> tuple[str, int]:
    """Write the rows to a new file, and return its name and their number."""
    name = f"{uuid4().hex}.parquet"
    return name, db.execute(f"copy ({query}) to {literal(folder / name)}").fetchall()[0][0]


def scrubbed(part: Part, table: InputTable, erasures: Erasures, db: duckdb.DuckDBPyConnection, folder: Path) -> Part:
    """The part without the erased learners, whose rows count as filtered."""
    if part.erased == erasures.digest or not part.rows or not table.learner_columns or table.name == "erasures":
        return part
    part = part.model_copy(update={"erased": erasures.digest}, deep=True)
    account, rows = part.account, parquet(folder / str(part.rows))
    db.execute("create or replace table erased as select unnest(?::varchar[]) as hash", [list(erasures.hashes)])
    ids = " union ".join(f"select distinct {column} as id from {rows}" for column in table.learner_columns)
    db.execute(f"create or replace table gone as from ({ids}) where {erasures.hash_sql('id')} in (from erased)")
    if db.execute("from gone limit 1").fetchall():
        stays = " and ".join(f"{column} not in (from gone)" for column in table.learner_columns)
        part.rows, kept = write(db, f"from {rows} where {stays}", folder)
        account.filtered, account.loaded = account.filtered + account.loaded - kept, kept
    if part.rejects:
        stays = " and ".join(f"coalesce({column}, '') not in (from erased)" for column in table.learner_columns)
        part.rejects, kept = write(db, f"from {parquet(folder / part.rejects)} where {stays}", folder)
        account.filtered, account.rejected = account.filtered + account.rejected - kept, kept
    return part
