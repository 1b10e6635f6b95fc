"""Writes every input table to `raw/NAME.parquet`, with all its columns, whether or not DATA has it."""

from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from learnloop.database import connect, parquet
from learnloop.digests import digest
from learnloop.errors import UserError
from learnloop.files import replacing, write_text
from learnloop.home import Home
from learnloop.intake.discovery import FORMATS, Data
from learnloop.intake.erasures import Erasures, read_erasures
from learnloop.intake.parts import COUNTS
from learnloop.intake.schema import LOGS, TABLES
from learnloop.intake.tables import Builder, Loaded
from learnloop.settings import Settings

FILES_SCHEMA = pa.schema(
    {"table": pa.string(), "file": pa.string()}
    | dict.fromkeys(COUNTS, pa.int64())
    | {"read_as": pa.string(), "notes": pa.string()}
)
REJECTED_SCHEMA = pa.schema({"table": pa.string(), "file": pa.string(), "line": pa.int64(), "reason": pa.string()})
# Erasures come first, since every other table depends on them.
ORDER = sorted(TABLES.values(), key=lambda table: table.name != "erasures")


class Manifest(BaseModel):
    tables: dict[str, Loaded] = {}


def load_raw_tables(data: Path, home: Home, settings: Settings) -> str:
    """Bring the raw tables up to date with the files in `data`, and return a fingerprint of their contents."""
    folder = home.root / "intake"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"), home.scratch() as drafts:
        builder, last = Builder(Data(data, home.root), settings, folder, drafts), _read_manifest(home).tables
        erasures, tables = read_erasures(home), {}
        try:
            for table in ORDER:
                before = last.get(table.name, Loaded())
                if not (home.raw / f"{table.name}.parquet").exists():
                    before = before.model_copy(update={"key": ""})
                tables[table.name] = builder.build(table, erasures, before)
                if table.name == "erasures":
                    # Saved at once, so that an erasure holds even if the rest fails and its file then goes.
                    erasures = with_requests(erasures, _newest(drafts, home.raw, table.name))
                    erasures.save(home)
                builder.refuse_rejections(table, tables[table.name])
            refuse_without_logs(builder.data, tables)
            if any(drafts.glob("*.parquet")):
                refuse_changed_ids({name: _newest(drafts, home.raw, name) for name in TABLES}, tables, drafts)
                _publish(home, drafts, tables)
            _write_accounts(home, folder, tables)
        finally:
            parts = [part for loaded in _read_manifest(home).tables.values() for part in loaded.files]
            needed = {name for part in parts for name in (part.rows, part.rejects)}
            for path in folder.glob("*.parquet"):
                if path.name not in needed:
                    path.unlink()
    reading = settings.model_dump(include={"timezone", "intake"})
    return digest(
        reading, erasures.digest, {name: [part.digest for part in loaded.files] for name, loaded in tables.items()}
    )


def intake_notes(home: Home) -> list[str]:
    """What a user should hear about the last load."""
    notes = []
    for name, loaded in _read_manifest(home).tables.items():
        total = loaded.totals()
        if total["rejected"]:
            notes.append(f"{name}: {total['rejected']:,} of {total['read']:,} rows rejected (see rejected_rows).")
        if total["duplicate"]:
            differing = f", of which {total['conflicting']:,} differed from the row kept" * bool(total["conflicting"])
            notes.append(f"{name}: {total['duplicate']:,} of {total['read']:,} rows left out as duplicates{differing}.")
        notes += [f"{account.file}: {note}" for account in loaded.accounts for note in account.notes][:5]
    return notes


def with_requests(erasures: Erasures, table: Path) -> Erasures:
    requests = pq.ParquetFile(table).read()["learner_id"].to_pylist()
    return Erasures(salt=erasures.salt, hashes=erasures.hashes | set(requests))


def refuse_without_logs(data: Data, tables: Mapping[str, Loaded]) -> None:
    if not any(tables[name].parts for name in LOGS):
        raise UserError(
            f"{data.root} has no file or folder called contracts, sessions or launches ({', '.join(FORMATS)}); "
            "`learnloop init` drafts a mapping for files with other names."
        )


def refuse_changed_ids(paths: Mapping[str, Path], tables: Mapping[str, Loaded], scratch: Path) -> None:
    """A program that takes ids for numbers drops their zeros or adds `.0`, and the tables then no longer join."""
    bare = "ltrim(id, '0')"
    with closing(connect(scratch)) as db:
        for column, names in [("learner_id", ["learners", *LOGS]), ("content_id", ["content", "launches"])]:
            supplied = [name for name in names if tables[name].parts]
            for name in supplied[1:]:
                known, used = (
                    f"select distinct {column} as id from (from {parquet(paths[table])} limit 200000)"
                    for table in (supplied[0], name)
                )
                [(total, by_zeros, by_point)] = db.execute(f"""
                    with known as ({known}), used as ({used})
                    select
                        (select count(*) from used),
                        count(*) filter ({bare} in (select {bare} from known)),
                        count(*) filter (id || '.0' in (from known) or id in (select id || '.0' from known))
                    from used where id not in (from known)""").fetchall()
                if by_zeros > max(10, total / 20) or by_point > total / 20:
                    raise UserError(
                        f"Values of {column} in {name} match those in {supplied[0]} only without their "
                        f"{'final .0' if by_point else 'leading zeros'}, so export them as text, or make them agree "
                        "with SQL in the mapping."
                    )


def _newest(drafts: Path, raw: Path, table: str) -> Path:
    return draft if (draft := drafts / f"{table}.parquet").exists() else raw / draft.name


def _read_manifest(home: Home) -> Manifest:
    # It is only a cache, so one that another version wrote is built again.
    with suppress(FileNotFoundError, ValidationError):
        return Manifest.model_validate_json((home.root / "intake" / "manifest.json").read_bytes())
    return Manifest()


def _publish(home: Home, drafts: Path, tables: dict[str, Loaded]) -> None:
    """Until the last line there is no snapshot and no table counts as built, so a mixed set is never used."""
    manifest = home.root / "intake" / "manifest.json"
    unbuilt = {name: loaded.model_copy(update={"key": ""}) for name, loaded in tables.items()}
    write_text(manifest, Manifest(tables=unbuilt).model_dump_json())
    home.raw.mkdir(exist_ok=True)
    (home.raw / "snapshot.json").unlink(missing_ok=True)
    for draft in drafts.glob("*.parquet"):
        draft.replace(home.raw / draft.name)
    write_text(manifest, Manifest(tables=tables).model_dump_json())


def _write_accounts(home: Home, folder: Path, tables: Mapping[str, Loaded]) -> None:
    files = [
        account.model_dump() | {"table": name, "notes": " ".join(account.notes) or None}
        for name in TABLES
        for account in tables[name].accounts
    ]
    with replacing(home.outputs / "intake_files.parquet") as draft:
        pq.write_table(pa.Table.from_pylist(files, FILES_SCHEMA), draft)
    with replacing(home.outputs / "rejected_rows.parquet") as draft, pq.ParquetWriter(draft, REJECTED_SCHEMA) as writer:
        for name in TABLES:
            for part in tables[name].files:
                if part.rejects:
                    rows = pq.ParquetFile(folder / part.rejects).read(["line", "reason"])
                    places = [pa.repeat(text, len(rows)) for text in (name, part.account.file)]
                    writer.write_table(pa.table([*places, *rows.columns], schema=REJECTED_SCHEMA))
