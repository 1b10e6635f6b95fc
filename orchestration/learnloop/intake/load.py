"""Writes every input table to `raw/NAME.parquet`, with all its columns, whether or not DATA has it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path

import pyarrow.parquet as pq
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from learnloop.home import Home
from learnloop.home.erasures import Erasures, read_erasures
from learnloop.intake.audit.accounts import account_notes, write_accounts
from learnloop.intake.audit.refusals import refuse_changed_ids, refuse_without_logs
from learnloop.intake.audit.unread import describe_unread, unread_files
from learnloop.intake.code import intake_code_version
from learnloop.intake.exports import exports_in_use
from learnloop.intake.merging.tables import Builder, Loaded
from learnloop.intake.sources.opening import open_data
from learnloop.remote.address import Location
from learnloop.settings import Settings
from learnloop.settings.schema import InputTable
from learnloop.util.database import reserved_words
from learnloop.util.digests import digest
from learnloop.util.errors import UserError
from learnloop.util.files import write_text


class TableCache(BaseModel):
    tables: dict[str, Loaded] = {}


def loading_order(settings: Settings) -> list[InputTable]:
    """Erasures come first, since every other table depends on them. Then come the tables that say who is staff."""
    for name, own in settings.intake.own.items():
        if reserved := sorted({name, *own.types} & reserved_words()):
            raise UserError(f"intake.own.{name} has the name {reserved[0]}, which SQL reserves, so choose another.")
    tables = settings.intake.tables()
    first = [tables.pop("erasures"), *(export.table for export in exports_in_use(settings)), tables.pop("learners")]
    return [*first, *tables.values()]


def load_raw_tables(
    data: Location,
    home: Home,
    settings: Settings,
    audit: Callable[[Mapping[str, Path], Mapping[str, Loaded]], date | None] = lambda paths, tables: None,
) -> dict[str, str]:
    """Bring the raw tables up to date with `data`, and return the data version of each.

    `audit` gets each table's Parquet file and accounts before any raw table is replaced, and may raise to keep them.
    It returns the as-of day, for the accounts.
    """
    folder = home.root / "intake"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"), home.scratch() as drafts, open_data(data, home, settings) as sources:
        builder = Builder(sources, settings, folder, drafts, home.raw)
        try:
            erasures = _build_all(builder, home, _read_cache(home).tables)
            tables = builder.built
            refuse_without_logs(builder.data, tables)
            paths = {name: builder.path(name) for name in tables}
            as_of = audit(paths, tables)
            if any(drafts.glob("*.parquet")):
                refuse_changed_ids(paths, tables, drafts)
                _publish(home, drafts, tables)
            _drop_undeclared(home, tables)
            write_accounts(home, folder, tables, as_of)
            unread = unread_files(sources.main, tables, settings)
            write_text(folder / "unread.txt", describe_unread(unread) if unread else "")
        finally:
            parts = [part for loaded in _read_cache(home).tables.values() for part in loaded.files]
            needed = {name for part in parts for name in (part.rows, part.rejects)}
            for path in folder.glob("*.parquet"):
                if path.name not in needed:
                    path.unlink()
    common = [intake_code_version(), settings.values(["timezone", "intake"]), erasures.digest]
    return {
        name: digest(common, [part.digest for part in loaded.files], sorted(loaded.staff))
        for name, loaded in tables.items()
    }


def _build_all(builder: Builder, home: Home, last: Mapping[str, Loaded]) -> Erasures:
    """Build every table, and return the erasures that they all obey."""
    erasures = read_erasures(home)
    for table in loading_order(builder.settings):
        before = last.get(table.name, Loaded())
        if not builder.path(table.name).exists():
            before = before.model_copy(update={"key": ""})
        loaded = builder.build(table, erasures, before)
        known, erasures = erasures, with_requests(erasures, table, builder)
        if table.name == "erasures":
            # Saved at once, so that an erasure holds even if the rest fails and its file then goes.
            erasures.save(home)
        elif erasures != known:
            # Someone who was erased under another spelling may be in the tables built so far.
            erasures.save(home)
            return _build_all(builder, home, {**last, **builder.built})
        builder.refuse_rejections(table, loaded)
    return erasures


def intake_notes(home: Home) -> list[str]:
    """What a user should hear about the last load."""
    path = home.root / "intake" / "unread.txt"
    unread = path.read_text("utf-8").splitlines() if path.exists() else []
    return unread + account_notes(_read_cache(home).tables)


def with_requests(erasures: Erasures, table: InputTable, builder: Builder) -> Erasures:
    """Add what a table that has just been built reveals: requests, or another spelling of someone who is erased."""
    if table.name == "erasures":
        return erasures.adding(pq.ParquetFile(builder.path(table.name)).read()["learner_id"].to_pylist())
    return erasures.adding(found for part in builder.built[table.name].parts for found in part.also_erased)


def _drop_undeclared(home: Home, tables: dict[str, Loaded]) -> None:
    """Erasures would no longer reach a table that has left the settings."""
    for path in [*home.raw.glob("*.parquet"), *home.raw.glob("own/*.parquet")]:
        if path.stem not in tables:
            path.unlink()
    if _read_cache(home).tables.keys() != tables.keys():
        write_text(home.root / "intake" / "manifest.json", TableCache(tables=tables).model_dump_json())


def _read_cache(home: Home) -> TableCache:
    # It is only a cache, so one that another version wrote is built again.
    with suppress(FileNotFoundError, ValidationError):
        return TableCache.model_validate_json((home.root / "intake" / "manifest.json").read_bytes())
    return TableCache()


def _publish(home: Home, drafts: Path, tables: dict[str, Loaded]) -> None:
    """Until the last line there is no snapshot and no table counts as built, so a mixed set is never used."""
    cache = home.root / "intake" / "manifest.json"
    unbuilt = {name: loaded.model_copy(update={"key": ""}) for name, loaded in tables.items()}
    write_text(cache, TableCache(tables=unbuilt).model_dump_json())
    home.raw.mkdir(exist_ok=True)
    (home.raw / "snapshot.json").unlink(missing_ok=True)
    for draft in drafts.glob("*.parquet"):
        draft.replace(home.raw / draft.name)
    write_text(cache, TableCache(tables=tables).model_dump_json())
