"""Decides which column of a file, or which SQL, gives each column of a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import pyarrow as pa

from learnloop.intake.formats.source import Source
from learnloop.intake.headers import plain, snake
from learnloop.intake.values.value_parser import BAD_NUMBER, ValueParser, Vote
from learnloop.settings.intake import TableMapping
from learnloop.settings.schema import ATTRIBUTE_PREFIX, MEASURE_PREFIX, InputTable, Kind
from learnloop.util.errors import UserError

SAMPLE_VALUES = 200
INDEX = re.compile(r"|unnamed_?\d*|index_level_\d+|level_\d+|column_?\d+")
# Names of numbers that identify or place a row, and mean nothing when added up.
LABEL = re.compile(
    r"(id|fk|pk)_.*|(.*_)?(ids?|[ug]uid|[psu]id|key|pk|index|idx|row|rownum|rn|line|seq|sequence|no|nr|num|number|code"
    r"|zip|zipcode|postcode|phone|mobile|tel|ip|ipaddress|port|version|timestamp|ts|epoch|date|at|created|updated"
    r"|timecreated|timemodified|lat|latitude|lon|lng|longitude|age|dob|ssn)"
    r"|.*(user|session|row|student|learner|member|account|customer|course|event|item|object|context|instance|device"
    r"|lesson|content|module|record|log|visit|client|school|class|group)id"
    r"|user|session|student|learner|member|account|customer|course|school|year|month|week|day|weekday|hour"
)


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    origin: str
    """The header or the SQL."""
    position: int | None
    """Of the header, where the column is not SQL."""

    @property
    def sql(self) -> str:
        return f"({self.origin}\n)" if self.position is None else positional(self.position)


def positional(position: int) -> str:
    return f"__{position}"


def expected_names(table: InputTable, mapping: TableMapping) -> set[str]:
    """The plain names that a header of this table may hold."""
    origins = [*mapping.columns.values(), *(mapping.measures or {}).values()]
    return {plain(name) for name in [*table.columns, *origins]} | mentioned(mapping)


def mentioned(mapping: TableMapping) -> set[str]:
    """The plain form of every word in the mapping's SQL."""
    sql = " ".join(
        [*mapping.columns.values(), *(mapping.measures or {}).values(), mapping.filter or "", mapping.query or ""]
    )
    return {plain(word) for word in re.findall(r"""'[^']*'|"[^"]+"|\w+""", sql) if word[0] != "'"} - {""}


def sql_names(source: Source) -> list[tuple[str, int]]:
    """SQL may call a column by its header, or by that in snake case."""
    names: dict[str, tuple[str, int]] = {}
    for position, header in enumerate(source.headers):
        for name in (snake(header), header):
            if name and not name.startswith("__"):
                names.setdefault(name.lower(), (name, position))
    return list(names.values())


def choose_columns(source: Source, table: InputTable, mapping: TableMapping, attributes: Sequence[str]) -> list[Column]:
    def find(name: str) -> int | None:
        found = [at for at, header in enumerate(source.headers) if plain(header) == plain(name) != ""]
        exact = [at for at in found if source.headers[at] == name]
        if len(found) > 1 and len(exact) != 1:
            raise UserError(f"{source.name} has {len(found)} columns called {name}, so rename all but one.")
        return next(iter(exact or found), None)

    def missing(name: str, remedy: str) -> UserError:
        headers = [header for header in source.headers if header]
        # The first row may be data and not a header, so only a name that is close is repeated.
        nearest = "".join(f" (the nearest is {header})" for header in get_close_matches(name, headers, 1, 0.6))
        problem = f"{source.name}, read as {source.read_as}, has no column {name}"
        return UserError(f"{problem}{nearest}, {remedy}.", f"{problem}, {remedy}.")

    def mapped(name: str, kind: Kind, origin: str) -> Column:
        # Without this test, the constant 'plan' would be taken for the header Plan.
        is_sql = re.search(r"""^-|["']|\w\(""", origin) and origin not in source.headers
        position = None if is_sql else find(origin)
        return Column(name, kind, origin if position is None else source.headers[position], position)

    columns = []
    for name, kind in table.columns.items():
        if name in mapping.columns:
            columns.append(mapped(name, kind, mapping.columns[name]))
        elif (position := find(name)) is not None:
            columns.append(Column(name, kind, source.headers[position], position))
        elif name in table.required:
            raise missing(name, f"so name its column in intake.{table.name}.columns; `learnloop init` drafts that")

    if table.name == "learners":
        for name in attributes:
            if (position := find(name)) is None:
                raise missing(name, "which intake.learner_attributes names")
            is_number = position in numeric_positions(source, [position])
            columns.append(Column(ATTRIBUTE_PREFIX + _safe(name), "number" if is_number else "text", name, position))
    elif mapping.measures is not None:
        columns += [mapped(MEASURE_PREFIX + _safe(name), "number", sql) for name, sql in mapping.measures.items()]
    elif table.is_activity:
        taken = mentioned(mapping.model_copy(update={"query": None})) | {
            plain(name) for name in [*table.columns, *(column.origin for column in columns)]
        }
        further = [
            position
            for position, header in enumerate(source.headers)
            if plain(header) not in taken and not is_index(header) and not LABEL.fullmatch(snake(header))
        ]
        for position, values in numeric_positions(source, further).items():
            if values and not _looks_like_ids(values):
                header = source.headers[position]
                columns.append(Column(MEASURE_PREFIX + _safe(header), "number", header, position))
    return list({column.name: column for column in reversed(columns)}.values())[::-1]


def is_index(header: str) -> bool:
    return bool(INDEX.fullmatch(snake(header)))


def numeric_positions(source: Source, positions: Sequence[int]) -> dict[int, list[float]]:
    """The columns that are empty or begin with numbers, with those numbers. Codes such as 007 are not numbers."""
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_string)
    value_parser = ValueParser(Vote("dmy", "dmy"), Vote(".", "."))
    numbers: dict[int, list[float]] = {at: [] for at in positions if any(fits(source.types[at]) for fits in kinds)}
    for batch in source.batches([(positional(at), at) for at in numbers]) if numbers else ():
        for at, column in zip(numbers, batch.columns, strict=False):
            for text in map(str, column.drop_null()[: SAMPLE_VALUES - len(numbers[at])].to_pylist()):
                if (number := value_parser.number(text)) is not None:
                    numbers[at].append(BAD_NUMBER if re.match(r"0\d|\+\d", text) else number)
        if all(numbers.values()):
            break
    good = {at: [number for number in found if number != BAD_NUMBER] for at, found in numbers.items()}
    return {at: found for at, found in good.items() if not numbers[at] or len(found) > len(numbers[at]) / 2}


def _looks_like_ids(values: list[float]) -> bool:
    """Whole numbers that count the rows, or that are as long as phone numbers and epoch times."""
    is_counting = len(values) >= 20 and values == sorted(set(values))
    return all(value.is_integer() for value in values) and (is_counting or min(values) >= 1e8)


def _safe(name: str) -> str:
    """A name that SQL and MLflow take without quotes."""
    return re.sub(r"[^a-z0-9_]", lambda letter: f"u{ord(letter[0]):x}", snake(name))
