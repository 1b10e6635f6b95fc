"""The one SQL statement that maps, parses and checks a file's rows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import duckdb

from learnloop.home.erasures import Erasures
from learnloop.intake.billing.currencies import currency_sql
from learnloop.intake.formats.source import FLAW, LINE
from learnloop.intake.merging.parts import REST
from learnloop.intake.values.columns import Column, positional
from learnloop.intake.values.parsing import Parser
from learnloop.intake.values.rules import LARGEST, rules, stored
from learnloop.settings import Settings
from learnloop.settings.schema import MEASURE_PREFIX, InputTable
from learnloop.util.database import identifier, literal
from learnloop.util.errors import UserError
from learnloop.util.ids import PERSON_COLUMNS, canonical_id_sql

FILTERED = "filtered"


def select_good_rows(
    parser: Parser,
    table: InputTable,
    settings: Settings,
    erasures: Erasures,
    columns: list[Column],
    hashed: Sequence[int],
    absent: Sequence[str] = (),
) -> str:
    """Select from `file_rows` in the raw table's shape. Every other row is handed to `set_aside`.

    `absent` are the names of optional headers that the file lacks.
    """
    blanks = "".join(f", null::varchar as {identifier(name)}" for name in absent)
    rows = f"(select * {blanks} from file_rows)" if absent else "file_rows"

    def type_of(sql: str, setting: str) -> str:
        with explaining(table, setting=setting):
            return str(parser.db.sql(f"select {sql} from {rows}").types[0])

    is_wanted = f"coalesce(({parser.mapping.filter or 'true'}\n)::boolean, false)"
    type_of(is_wanted, "filter")
    given, prepared, finished, further = [], [], [], list[str]()
    for column in sorted(columns, key=lambda column: column.name):
        name, value = column.name, column.sql
        sql_type = type_of(value, "measures" if name.startswith(MEASURE_PREFIX) else f"columns.{name}")
        if column.position is None:
            # SQL need not cope with the rows that the filter leaves out.
            value = f"nullif(trim({value}), '')" if sql_type == "VARCHAR" else value
            value = f"case when __wanted and {FLAW} is null then {value} end"
        label = "" if column.position is None else column.origin
        given.append(f"{value} as __given_{name}")
        prepared.append(f"{parser.prepared(f'__given_{name}', sql_type, column.kind, label)} as __ready_{name}")
        value = parser.finished(f"__ready_{name}", sql_type, column.kind)
        if name in PERSON_COLUMNS and column.kind == "text":
            # An erasure may be on record under the spelling in the file.
            value = f"known_as({canonical_id_sql(value)}, {value})" if erasures else canonical_id_sql(value)
        finished.append(f"{value} as {name}")
        if table.is_activity and name == table.happened_at:
            further.insert(0, f"{parser.has_time(f'__ready_{name}', sql_type)} as has_time")
        elif name not in table.columns:
            number = f"case when abs({name}) >= {LARGEST} then unreadable({literal(column.origin)}) else {name} end"
            further.append(f"{name if column.kind == 'text' else number} as {name}")

    supplied, outputs = {column.name for column in columns}, []
    for name, kind in table.columns.items():
        if name not in supplied:
            finished.append(f"null::{'timestamp' if kind == 'time' else 'varchar'} as {name}")
        value = erasures.hash_sql(name) if table.name == "erasures" else stored(name, kind, table)
        if (table.name, name) == ("contracts", "currency") and "price" in supplied:
            value = currency_sql(value, "price", "__given_price")
        outputs.append(f"{value} as {name}")
    if hashed:
        dropped = ", ".join(f"{positional(position)}::varchar" for position in hashed)
        given.append(f"hash({literal(erasures.salt)}, {dropped}) as {REST}")
    outputs += further
    if hashed:
        outputs.append(REST)
    if not table.is_activity:
        outputs.append(LINE)

    checks = rules(table, supplied, settings.intake.earliest_day, settings.timezone)
    is_unreadable = " or ".join([f"{FLAW} is not null", *(f"({rule.is_broken})" for rule in checks)])
    is_bad = f"not __wanted or {is_unreadable}"
    if table.keeps_bad_rows:
        outputs.append(f"coalesce({is_unreadable}, false) as is_unreadable")
        is_bad = f"not __wanted and {FLAW} is null"
    reason = " ".join(f"when {rule.is_broken} then {literal(rule.reason)}" for rule in checks)
    example = " ".join(f"when {rule.is_broken} then __given_{rule.column}::varchar" for rule in checks)
    return f"""
        with __marked as (select *, {is_wanted} as __wanted from {rows}),
        __given as (select {LINE}, {FLAW}, __wanted, {", ".join(given)} from __marked),
        __prepared as (select *, {", ".join(prepared)} from __given),
        __finished as (select *, {", ".join(finished)} from __prepared)
        select {", ".join(outputs)} from __finished
        where case when {is_bad} then set_aside(
            {LINE},
            case when {FLAW} is not null then {FLAW} when not __wanted then '{FILTERED}' {reason} end,
            case when {FLAW} is null then case {example} end end,
            {", ".join([*table.learner_columns, "null", "null"][:2])}
        ) else true end"""


@contextmanager
def explaining(table: InputTable, file: str | None = None, setting: str | None = None) -> Iterator[None]:
    """Turn an error in a mapping's SQL into one sentence."""
    try:
        yield
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        cause = " ".join(str(error).partition("\n\n")[0].partition("Error: ")[2].split())
        if isinstance(error, duckdb.DataError | duckdb.InvalidInputException):
            cause = re.sub(r"""(['"]).*\1""", "a value", cause)  # It may be a name.
        cause = re.sub(r', "__\w+"|"__\w+",? ?|You might need to add.*|Candidate functions.*', "", cause).strip(" .")
        if "VARCHAR" in cause:
            cause += "; columns are text until as_number, as_time or as_date reads them"
        place = f"intake.{table.name}{f'.{setting}' if setting else ''}"
        raise UserError(f"The setting {place} fails{f' on {file}' if file else ''}: {cause}.") from None
