"""Reads one file, or one query, into a part."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from learnloop.home.erasures import Erasures
from learnloop.intake.exports import EXPORTS, mapping_of
from learnloop.intake.formats.opening import open_file, reading
from learnloop.intake.formats.source import BATCH_ROWS, FLAW, LINE, Source, typed_source
from learnloop.intake.formats.text_files import GUESSED
from learnloop.intake.headers import plain, snake
from learnloop.intake.merging.merge import join_input
from learnloop.intake.merging.parts import Account, Part, write
from learnloop.intake.sources.discovery import File
from learnloop.intake.values.columns import (
    Column,
    choose_columns,
    expected_names,
    is_index,
    mentioned,
    positional,
    sql_names,
)
from learnloop.intake.values.midnights import with_dates_marked
from learnloop.intake.values.parsing import Parser, register
from learnloop.intake.values.statement import FILTERED, explaining, select_good_rows
from learnloop.settings import Settings
from learnloop.settings.schema import InputTable

QUERY = "the query"


class Reader:
    """Reads the files of one table, with a database of its own."""

    def __init__(
        self, db: duckdb.DuckDBPyConnection, table: InputTable, settings: Settings, erasures: Erasures, folder: Path
    ) -> None:
        self.db, self.table, self.settings, self.erasures, self.folder = db, table, settings, erasures, folder
        self.mapping = mapping_of(table, settings)
        self.export = EXPORTS[table.name] if table.is_export else None
        self.parser = Parser(
            db, table.name, self.mapping, self.mapping.timezone or settings.timezone, settings.timezone
        )
        self._lock = Lock()
        self._aside: list[pa.Table] = []
        self._unreadable: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._spellings: set[tuple[str, str]] = set()
        # Rows that are left out pass through these, so that good rows are written in one pass at no extra cost.
        register(db, "set_aside", self._set_aside, ["bigint", *["varchar"] * 4], "boolean")
        register(db, "unreadable", self._count_unreadable, ["varchar"], "double")
        register(db, "note_spelling", self._note_spelling, ["varchar", "varchar"], "varchar")
        db.execute("""
            create macro known_as(id, written) as
                case when id <> written then note_spelling(id, written) else id end""")

    def load_input(self, name: str, files: Sequence[File]) -> list[Part]:
        """Make the files a table for the mapping's SQL. Where they overlap, a row counts once."""
        parts, expected = [], mentioned(self.mapping)
        for number, file in enumerate(files):
            with reading(file.name):
                source = open_file(file, name, self.mapping, expected, self.db)
                with self._streaming(source, sql_names(source)):
                    self.db.execute(f"create table __file_{number} as select *, {number} as __file from file_rows")
            [(read, flawed)] = self.db.execute(f"select count(*), count({FLAW}) from __file_{number}").fetchall()
            account = Account(file=file.name, read=read, rejected=flawed, read_as=f"input {name}, {source.read_as}")
            flaws = f"select {LINE} as line, {FLAW} as reason from __file_{number} where reason is not null"
            parts.append(Part(account=account, rejects=write(self.db, flaws, self.folder)[0] if flawed else None))
        loaded = join_input(self.db, name, len(files))
        for number, part in enumerate(parts):
            part.account.loaded = loaded.get(number, 0)
            part.account.duplicate = part.account.read - part.account.rejected - part.account.loaded
        return parts

    def read(self, file: File | None, compared: Collection[str] | None, siblings: Mapping[str, str]) -> Part:
        """Read a file, or else the query. `compared` limits the dropped columns that tell rows apart."""
        name = file.name if file else QUERY
        with reading(name), explaining(self.table, file=name):
            expected = expected_names(self.table, self.mapping)
            source = open_file(file, self.table.name, self.mapping, expected, self.db) if file else None
            if source and not source.headers:
                return Part(account=Account(file=name, read_as="an empty file", notes=["The file is empty."]))
            revealed: dict[str, str] = {}
            if source and self.export:
                source = self.export.standardised(source)
                revealed = self.export.conventions(source)
            self.parser.start(source.separator if source else None)
            while True:
                rows = source or self._query()
                columns = choose_columns(rows, self.table, self.mapping, self.settings.intake.learner_attributes)
                part = self._write(rows, columns, compared)
                in_sql = [column.name for column in columns if column.position is None and column.kind != "text"]
                if not self.parser.assume_better(
                    name, " or ".join(in_sql) or "that the SQL reads", {**siblings, **revealed}
                ):
                    break
                (self.folder / str(part.rows)).unlink()
        part.conventions, part.examples = revealed | self.parser.conventions(), dict(self._examples)
        part.has_respelled_ids = bool(self._spellings)
        erased = self.erasures.among(written for _, written in self._spellings)
        part.also_erased = sorted(self.erasures.hash(known) for known, written in self._spellings if written in erased)
        encoding = part.account.read_as.partition(" ")[0]
        if GUESSED in part.account.read_as and encoding != "cp1252":
            part.account.notes.append(f"It was read as {encoding}; set intake.encoding if its text looks wrong.")
        part.account.notes += [
            f"{count:,} of the values of {column} could not be read as numbers, and count as empty."
            for column, count in sorted(self._unreadable.items())
        ]
        if self._aside:
            self.db.register("aside", pa.concat_tables(self._aside))
            learners = "".join(f", {self.erasures.hash_sql(name)} as {name}" for name in self.table.learner_columns)
            part.rejects, _ = write(self.db, f"select line, reason {learners} from aside order by line", self.folder)
        if self.table.is_activity:
            part.rows = with_dates_marked(self.db, self.table, self.folder / str(part.rows), self.parser).name
        return part

    def _query(self) -> Source:
        query = str(self.mapping.query).strip().rstrip(";")
        rows = self.db.sql(f"from ({query}\n) order by all").to_arrow_table()
        return typed_source(QUERY, "SQL", rows.schema, lambda: iter(rows.to_batches(BATCH_ROWS)))

    def _write(self, source: Source, columns: list[Column], compared: Collection[str] | None) -> Part:
        used = {column.position for column in columns}
        unused = {
            plain(header): at for at, header in enumerate(source.headers) if at not in used and not is_index(header)
        }
        hashed = {name: at for name, at in sorted(unused.items()) if compared is None or name in compared}
        names = [(positional(at), at) for at in range(len(source.headers)) if at in used or at in hashed.values()]
        if self.mapping.filter or None in used:
            names += sql_names(source)
        self.db.register("file_rows", source.schema(names).empty_table())
        absent = sorted({snake(header) for header in self.mapping.optional} - {name.lower() for name, _ in names})
        query = select_good_rows(
            self.parser, self.table, self.settings, self.erasures, columns, list(hashed.values()), absent
        )
        self._aside, self._counts, self._unreadable, self._examples = [], Counter(), Counter(), {}
        self._spellings = set()
        with self._streaming(source, names):
            rows, loaded = write(self.db, query, self.folder)
        account = Account(file=source.name, read_as=source.read_as, loaded=loaded, **self._counts)
        origins = {column.name: column.origin for column in columns}
        headers = {name: source.headers[at] for name, at in unused.items()}
        return Part(account=account, rows=rows, origins=origins, unused=headers, compared=list(hashed))

    @contextmanager
    def _streaming(self, source: Source, names: Sequence[tuple[str, int]]) -> Iterator[None]:
        """Offer the source as `file_rows`, for one query."""
        failures: list[Exception] = []

        def batches() -> Iterator[pa.RecordBatch]:
            try:
                for batch in source.batches(names):
                    if self.parser.is_misled():
                        return
                    self._counts["read"] += len(batch)
                    yield batch
            except Exception as error:  # DuckDB would reduce it to text.
                failures.append(error)

        self.db.register("file_rows", pa.RecordBatchReader.from_batches(source.schema(names), batches()))
        yield
        if failures:
            raise failures[0]

    def _set_aside(
        self, line: pa.Array, reason: pa.Array, example: pa.Array, learner_id: pa.Array, other_id: pa.Array
    ) -> pa.Array:
        rows = pa.table({"line": line, "reason": reason, "learner_id": learner_id, "other_id": other_id})
        rejected = rows.filter(pc.not_equal(reason, FILTERED))
        with self._lock:
            self._counts.update(rejected=len(rejected), filtered=len(rows) - len(rejected))
            if len(rejected):
                self._aside.append(rejected)
            for text in pc.unique(rejected["reason"]).to_pylist():
                self._examples.setdefault(text, (example[pc.index(reason, text).as_py()].as_py() or "")[:60])
        return pa.repeat(False, len(rows))

    def _note_spelling(self, known: pa.Array, written: pa.Array) -> pa.Array:
        with self._lock:
            self._spellings.update(zip(known.to_pylist(), written.to_pylist(), strict=True))
        return known

    def _count_unreadable(self, column: pa.Array) -> pa.Array:
        with self._lock:
            self._unreadable[column[0].as_py()] += len(column)
        return pa.nulls(len(column), pa.float64())
