"""What became of every row, as output tables and as notes."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from learnloop.home import Home
from learnloop.intake.merging.parts import COUNTS
from learnloop.intake.merging.tables import Loaded
from learnloop.settings.schema import TABLES
from learnloop.steps import Table
from learnloop.util.files import replacing

FILES_SCHEMA = pa.schema(
    {"table": pa.string(), "file": pa.string()}
    | dict.fromkeys(COUNTS, pa.int64())
    | {"read_as": pa.string(), "notes": pa.string(), "as_of": pa.date32()}
)
REJECTED_SCHEMA = pa.schema(
    {"table": pa.string(), "file": pa.string(), "line": pa.int64(), "reason": pa.string(), "as_of": pa.date32()}
)
PLACE = {"table": "The input table.", "file": "The file within DATA, or the database's table and month."}
ACCOUNTS = [
    Table(
        "intake_files",
        "What became of each file's rows: read = loaded + duplicate + filtered + rejected.",
        grain=[],
        columns=PLACE
        | {
            "read": "All its rows.",
            "loaded": "Those that were kept.",
            "duplicate": "Those that another row stands for.",
            "filtered": "Those that a filter or an erasure left out.",
            "rejected": "Those in `rejected_rows`.",
            "conflicting": "The duplicates that differed from the row kept.",
            "read_as": "Its format.",
            "notes": "What else was noticed.",
        },
    ),
    Table(
        "rejected_rows",
        "One row per rejected row of the input.",
        grain=[],
        columns=PLACE | {"line": "Its line, or its number where there are no lines.", "reason": "What is wrong."},
    ),
]


def write_accounts(home: Home, folder: Path, tables: Mapping[str, Loaded], as_of: date | None) -> None:
    names = dict.fromkeys([*TABLES, *tables])
    files = [
        account.model_dump() | {"table": name, "notes": " ".join(account.notes) or None, "as_of": as_of}
        for name in names
        for account in tables[name].accounts
    ]
    with replacing(home.outputs / "intake_files.parquet") as draft:
        pq.write_table(pa.Table.from_pylist(files, FILES_SCHEMA), draft)
    with replacing(home.outputs / "rejected_rows.parquet") as draft, pq.ParquetWriter(draft, REJECTED_SCHEMA) as writer:
        for name in names:
            for part in tables[name].files:
                if part.rejects:
                    rows = pq.ParquetFile(folder / part.rejects).read(["line", "reason"])
                    places = [pa.repeat(text, len(rows)) for text in (name, part.account.file)]
                    days = pa.repeat(pa.scalar(as_of, pa.date32()), len(rows))
                    writer.write_table(pa.table([*places, *rows.columns, days], schema=REJECTED_SCHEMA))


def account_notes(tables: Mapping[str, Loaded]) -> list[str]:
    notes = []
    for name, loaded in tables.items():
        total = loaded.totals()
        if total["rejected"]:
            notes.append(f"{name}: {total['rejected']:,} of {total['read']:,} rows rejected (see rejected_rows).")
        if total["duplicate"]:
            differing = (
                f", of which {total['conflicting']:,} differed from the row kept" if total["conflicting"] else ""
            )
            notes.append(f"{name}: {total['duplicate']:,} of {total['read']:,} rows left out as duplicates{differing}.")
        notes += [f"{account.file}: {note}" for account in loaded.accounts for note in account.notes][:5]
    return notes
