"""Builds one raw table from its files, reading only those that have changed."""

from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pydantic import BaseModel, Field

from learnloop.home.erasures import Erasures
from learnloop.intake.code import intake_code_version
from learnloop.intake.exports import exports_in_use
from learnloop.intake.formats.opening import reading
from learnloop.intake.merging.derived import DERIVED_TABLES, derive
from learnloop.intake.merging.merge import merge, write_empty
from learnloop.intake.merging.parts import COUNTS, Account, Part, scrubbed
from learnloop.intake.merging.reader import Reader
from learnloop.intake.merging.staff import find_staff
from learnloop.intake.sources.discovery import File
from learnloop.intake.sources.opening import Sources
from learnloop.intake.values.parsing import Ambiguous
from learnloop.settings import Settings
from learnloop.settings.schema import InputTable
from learnloop.util.database import available_gb, connect, parquet
from learnloop.util.digests import digest
from learnloop.util.errors import UserError

MOST_MEMORY_GB = 1.2


class Loaded(BaseModel):
    """One table, as last built."""

    key: str = ""
    """A hash of all that it was built from, going by sizes and times."""
    parts: list[Part] = []
    inputs: list[Part] = []
    """The files that the mapping's SQL selects from. No rows are kept of them."""
    accounts: list[Account] = []
    """For each of `files`, with the duplicates counted."""
    staff: frozenset[str] = Field(frozenset(), exclude=True)
    """Those whose rows were left out of it."""

    @property
    def files(self) -> list[Part]:
        return self.inputs + self.parts

    def totals(self) -> dict[str, int]:
        return {count: sum(getattr(account, count) for account in self.accounts) for count in COUNTS}


@dataclass(frozen=True)
class Builder:
    data: Sources
    settings: Settings
    parts: Path
    """The folder of the parts."""
    drafts: Path
    """The folder in which new raw tables are written."""
    published: Path | None = None
    """The folder of the raw tables that stay as they are."""
    built: dict[str, Loaded] = field(default_factory=dict)
    """The tables so far. Exports and `learners` come first, since they say who is staff."""

    def build(self, table: InputTable, erasures: Erasures, last: Loaded) -> Loaded:
        """Write the table among the drafts, or return `last` itself if nothing has changed."""
        self.built[table.name] = self._build(table, erasures, last)
        return self.built[table.name]

    def path(self, table: str) -> Path:
        """The newest version of a table that has been built."""
        draft = self.drafts / f"{table}.parquet"
        return self.published / draft.name if self.published and not draft.exists() else draft

    def _build(self, table: InputTable, erasures: Erasures, last: Loaded) -> Loaded:
        files, inputs = self.data.files(table)
        exports = [export for export in exports_in_use(self.settings) if export.table.name in self.built]
        sources = exports if table.name in DERIVED_TABLES else []
        with reading(table.name):
            common = digest(
                intake_code_version(),
                erasures.salt,
                self.settings.timezone,
                self.settings.intake.mapping(table.name).model_dump(exclude={"files"}),
                self.settings.intake.model_dump(include={"learner_attributes", "earliest_day"}),
                [[file.state() for file in found] for found in inputs.values()],
                len(files) == 1,
            )
            keyed = {digest(common, file and (file.name, file.state())): file for file in files}
        staff = self._staff(table, [])
        events = [self.built[export.table.name].key for export in sources]
        key = digest(list(keyed), table.name != "erasures" and erasures.digest, sorted(staff), events)
        if key == last.key and all(self._is_whole(part) for part in last.parts):
            last.staff = self._staff(table, last.parts)
            return last
        target, loaded = self.drafts / f"{table.name}.parquet", Loaded(key=key, staff=staff)
        if not files and not sources:
            write_empty(table, target)
            return loaded

        with closing(connect(self.drafts)) as db:
            # Rows arrive in one stream, so more threads would only need more memory. What does not fit spills to disk.
            db.execute(f"set memory_limit = '{min(MOST_MEMORY_GB, available_gb() / 2):.2f}GB'")
            db.execute("set threads = least(4, current_setting('threads'))")

            @cache
            def reader() -> Reader:
                self.data.fetch(table, [file for found in inputs.values() for file in found])
                made = Reader(db, table, self.settings, erasures, self.parts)
                loaded.inputs = [
                    part.model_copy(update={"digest": _file_digest(file)})
                    for name, found in inputs.items()
                    for file, part in zip(found, made.load_input(name, found), strict=True)
                    if file not in files
                ]
                return made

            loaded.inputs = last.inputs if inputs else []
            usable = [part for part in last.parts if not part.has_respelled_ids or part.erased == erasures.digest]
            kept = {part.key: part for part in usable if part.key in keyed and self._is_whole(part)}
            self.data.fetch(table, [file for key, file in keyed.items() if key not in kept])
            parts = _read_changed(table, keyed, kept, reader) if files else []
            parts = [scrubbed(part, table, erasures, db, self.parts) for part in parts]
            # A table's own files count as newer than what follows from an export.
            for export in sources:
                name = export.table.name
                loaded.parts.append(
                    derive(db, table, export, self.path(name), self.built[name].parts, staff, self.parts)
                )
            loaded.parts += parts
            loaded.staff = self._staff(table, parts)
            accounts = merge(db, table, loaded.parts, self.parts, target, loaded.staff)
        loaded.accounts = [part.account for part in loaded.inputs] + accounts
        return loaded

    def refuse_rejections(self, table: InputTable, loaded: Loaded) -> None:
        limits, totals = self.settings.intake, loaded.totals()
        read, rejected = totals["read"], totals["rejected"]
        # A request to be erased must not be among the few rows that may go unread.
        allowed = 0 if table.name == "erasures" else max(limits.max_rejected_rows, limits.max_rejected_share * read)
        if rejected <= allowed:
            return
        worst = max(loaded.files, key=lambda part: part.account.rejected)
        reason, _, line = self.reasons(worst)[0]
        raise UserError(
            f"{rejected:,} of the {read:,} rows of {table.name} are rejected, which is too many, "
            f"mostly because {reason}, as in line {line} of {worst.account.file} "
            "(`learnloop check` shows the values)."
        )

    def reasons(self, part: Part) -> list[tuple[str, int, int]]:
        """Each reason for rejection with its number of rows and first line, commonest first."""
        if not part.rejects:
            return []
        with closing(connect(self.drafts)) as db:
            counts = f"select reason, count(*), min(line) from {parquet(self.parts / part.rejects)} group by 1"
            return db.execute(f"{counts} order by 2 desc, 3").fetchall()

    def _staff(self, table: InputTable, own: list[Part]) -> frozenset[str]:
        """Those to leave out of a table whose parts are `own`."""
        if table.name == "erasures" or table.is_export:
            return frozenset()
        if table.name != "learners":
            return self.built.get("learners", Loaded()).staff
        names = [export.table.name for export in exports_in_use(self.settings)]
        logs = [part for name in names for part in self.built.get(name, Loaded()).parts]
        return find_staff(logs, own, self.parts, self.drafts)

    def _is_whole(self, part: Part) -> bool:
        return all((self.parts / name).exists() for name in (part.rows, part.rejects) if name)


def _read_changed(
    table: InputTable, files: Mapping[str, File | None], parts: dict[str, Part], reader: Callable[[], Reader]
) -> list[Part]:
    """A part for each file. Files and the parts that are at hand go by the same keys."""

    def read(key: str, compared: list[str] | None, siblings: Mapping[str, str]) -> None:
        file = files[key]
        part = reader().read(file, compared, siblings)
        parts[key] = part.model_copy(update={"key": key, "digest": _file_digest(file) if file else ""})

    # Activity in a single file is never compared, which spares hashing it. An export has a key.
    compared: list[str] | None = [] if table.is_export or (table.is_activity and len(files) == 1) else None
    for key in [key for key in files if key not in parts]:
        with suppress(Ambiguous):
            read(key, compared, {})
    # One day's file cannot tell 03/11 from 11/03, but the other days' can, if they agree.
    seen = {item for part in parts.values() for item in part.conventions.items()}
    siblings = {name: value for name, value in seen if sum(name == other for other, _ in seen) == 1}
    for key in [key for key in files if key not in parts]:
        read(key, compared, siblings)

    if not (filled := [parts[key] for key in files if parts[key].rows]):
        raise UserError(f"{next(iter(parts.values())).account.file} is empty.")
    if compared is None:
        compared = sorted(set.intersection(*(set(part.unused) for part in filled)))
        for part in filled:
            if part.compared != compared:
                read(part.key, compared, siblings)
    return [parts[key] for key in files]


def _file_digest(file: File) -> str:
    with reading(file.name):
        return file.digest()
