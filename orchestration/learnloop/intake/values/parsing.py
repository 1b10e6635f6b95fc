"""SQL that turns a column of any type into a value of its kind, and the passes that settle a file's conventions."""

import html
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import duckdb
import pyarrow as pa

from learnloop.intake.values.value_parser import BAD_TIME, ValueParser, Vote
from learnloop.settings.intake import TableMapping
from learnloop.settings.schema import Kind
from learnloop.util.database import literal
from learnloop.util.errors import UserError

ISO = r"[12]\d{3}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-][01]\d:\d\d)?)?"
RETURNS = {"time": "varchar", "zone": "varchar", "number": "double", "seconds": "double", "boolean": "double"}


class Ambiguous(UserError):
    """Nothing in the file settles a convention, though the table's other files may."""


class Parser:
    """Gives a database the functions that read text. A file is read again for as long as `assume_better` says so."""

    def __init__(
        self, db: duckdb.DuckDBPyConnection, table: str, mapping: TableMapping, zone: str, day_zone: str
    ) -> None:
        self.db, self.table, self.mapping, self.zone, self.day_zone = db, table, mapping, zone, day_zone
        self._readers: dict[str, Callable[[str, str], Any]] = {}
        self._is_careful: bool | None = None
        db.execute(f"set global TimeZone = {literal(zone)}")
        for kind, returns in RETURNS.items():
            register(db, f"respell_{kind}", self._function(kind), ["varchar", "varchar"], returns)
        register(db, "html_text", _html_text, ["varchar"], "varchar")
        # The first pattern is the commonest spelling, and much quicker to test than the second.
        db.execute(f"""
            create macro iso_time(text, name) as case
                when strlen(text) = 19 and text like '2___-__-__ __:__:__' or text is null then text
                when regexp_full_match(text, '{ISO}') then text
                when regexp_full_match(text, '1\\d{{9}}') then make_timestamp(text::bigint * 1000000) || 'Z'
                when regexp_full_match(text, '1\\d{{12}}') then make_timestamp(text::bigint * 1000) || 'Z'
                else respell_time(text, name) end;
            create macro utc_clock(t) as coalesce(make_timestamp(epoch_us(t)), t::timestamp);
            create macro instant(iso) as
                coalesce(try_cast(iso as timestamptz), case when iso is not null then timestamptz '{BAD_TIME}' end);
            create macro as_time(x) as instant(iso_time(x::varchar, ''));
            create macro as_date(x) as as_time(x)::date""")
        self.start()

    def start(self, separator: str | None = None) -> None:
        """Begin on a new file. Semicolons go with decimal commas, so that there 1.234 is in doubt."""
        self._has_semicolons = separator == ";"
        self._begin_pass("dmy", "," if self._has_semicolons else ".", self._has_semicolons)

    def is_misled(self) -> bool:
        """Whether this pass is known to be wasted."""
        votes = (self.value_parser.order, self.value_parser.mark)
        return (self.value_parser.has_commas and not self._is_careful) or any(
            vote.doubt and vote.verdict not in (None, vote.assumed) for vote in votes
        )

    def assume_better(self, file: str, sql_columns: str, siblings: Mapping[str, str]) -> bool:
        """After a pass: prepare another and return True if it assumed wrongly, or refuse what stays ambiguous."""
        value_parser, order, mark = self.value_parser, self.value_parser.order, self.value_parser.mark
        if self.is_misled():
            self._begin_pass(order.verdict or order.assumed, mark.verdict or mark.assumed, value_parser.has_commas)
            return True

        def settled(vote: Vote, setting: str, choices: str, usual: str | None = None) -> str:
            if not vote.doubt:
                return vote.assumed
            column, text = vote.doubt
            problem = f"In {file}, {text} in the column {column or sql_columns} can be read in two ways"
            remedy = f"so set intake.{self.table}.{setting} to {choices}"
            safe = f"In {file}, a value in the column {column or sql_columns} can be read in two ways, {remedy}."
            if len(vote.evidence) > 1:
                both = " and ".join(vote.evidence.values())
                raise UserError(f"{problem}, and the file has both {both}, {remedy}.", safe)
            if not (choice := vote.verdict or siblings.get(setting) or usual):
                raise Ambiguous(f"{problem} and no other value settles which, {remedy}.", safe)
            return choice

        orders = '"dmy" (day first) or "mdy" (month first)'
        usual_mark = None if self._has_semicolons or value_parser.has_doubtful_comma else "."
        better = settled(order, "date_order", orders), settled(mark, "decimal_mark", '"." or ","', usual_mark)
        if example := value_parser.year_may_lead():
            rest = (
                f"in the column {example[0] or sql_columns} may begin or end with its year, "
                f'so set intake.{self.table}.date_order to "ymd" (year first), {orders}.'
            )
            raise UserError(f"In {file}, {example[1]} {rest}", f"In {file}, a date {rest}")
        if better == (order.assumed, mark.assumed):
            return False
        self._begin_pass(*better, value_parser.has_commas)
        return True

    def conventions(self) -> dict[str, str]:
        """What the file's own values reveal."""
        found = {"date_order": self.value_parser.order.verdict, "decimal_mark": self.value_parser.mark.verdict}
        return {name: verdict for name, verdict in found.items() if verdict}

    def prepared(self, value: str, sql_type: str, kind: Kind, name: str) -> str:
        """The first of two steps, whose result the second uses several times."""
        if kind == "time" and sql_type.startswith(("DATE", "TIMESTAMP")):
            return value
        is_number = sql_type.startswith(("DOUBLE", "FLOAT", "DECIMAL")) or sql_type.endswith(("INT", "INTEGER"))
        if kind in ("number", "seconds", "integer", "boolean") and (is_number or sql_type == "BOOLEAN"):
            return f"{value}::double"
        if kind == "seconds" and sql_type == "INTERVAL":
            return f"epoch({value})"
        text = f"{value}::varchar"
        if sql_type.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
            # A column of whole numbers with gaps is saved as floats.
            text = f"regexp_replace(nullif({text}, 'nan'), '\\.0+$', '')"
        if kind == "text":
            return f"nfc_normalize({text})"
        if kind == "time":
            return f"iso_time({text}, {literal(name)})"
        if kind == "zone":
            return f"respell_zone({text}, '')"
        return f"read_{'number' if kind == 'integer' else kind}({text}, {literal(name)})"

    def finished(self, value: str, sql_type: str, kind: Kind) -> str:
        if kind in ("text", "zone"):
            return value
        if kind != "time":
            return f"case when not isnan({value}) then {value} end"
        if sql_type == "DATE":
            return to_utc(f"{value}::timestamp", self.day_zone)
        if sql_type == "TIMESTAMP WITH TIME ZONE":
            return f"utc_clock({value})"
        if sql_type.startswith("TIMESTAMP"):
            return to_utc(f"{value}::timestamp", self.zone)
        clock = f"try_cast({value} as timestamp)"
        return f"""case when {value} is not null then coalesce(case strlen({value})
            when 19 then {to_utc(clock, self.zone)}
            when 10 then {to_utc(clock, self.day_zone)}
            else utc_clock(try_cast({value} as timestamptz)) end, timestamp '{BAD_TIME}') end"""

    def has_time(self, value: str, sql_type: str) -> str:
        if sql_type.startswith(("DATE", "TIMESTAMP")):
            return str(sql_type != "DATE")
        return f"strlen({value}) > 10"

    def _begin_pass(self, order: str, mark: str, has_commas: bool) -> None:
        self.value_parser = ValueParser(Vote(self.mapping.date_order, order), Vote(self.mapping.decimal_mark, mark))
        self.value_parser.has_commas = is_careful = has_commas or self.mapping.decimal_mark == ","
        self._readers = {kind: lru_cache(1 << 17)(getattr(self.value_parser, kind)) for kind in RETURNS}
        if is_careful == self._is_careful:
            return
        self._is_careful = is_careful
        # Where a point may separate thousands, the speller must see every value that has one.
        quick = "case when not contains(text, '.') then try_cast(text as double) end"
        numbers = quick if is_careful else "try_cast(text as double)"
        for kind, cast in [("number", numbers), ("seconds", numbers), ("boolean", "try_cast(text as boolean)::double")]:
            self.db.execute(f"""
                create or replace macro read_{kind}(text, name) as
                    coalesce({cast}, case when text is not null then respell_{kind}(text, name) end);
                create or replace macro as_{kind}(x) as read_{kind}(x::varchar, '')""")
        self.db.execute("""
            create or replace macro as_boolean(x) as
                case read_boolean(x::varchar, '') when 1 then true when 0 then false end""")

    def _function(self, kind: str) -> Callable[[pa.ChunkedArray, pa.ChunkedArray], pa.Array]:
        returns = pa.string() if RETURNS[kind] == "varchar" else pa.float64()

        def respell(texts: pa.ChunkedArray, names: pa.ChunkedArray) -> pa.Array:
            read, name, coded = self._readers[kind], names[0].as_py(), texts.combine_chunks().dictionary_encode()
            return pa.array([read(text, name) for text in coded.dictionary.to_pylist()], returns).take(coded.indices)

        return respell


def _html_text(texts: pa.ChunkedArray) -> pa.Array:
    """Text without entities such as `&amp;`, and with single spaces."""
    coded = texts.combine_chunks().dictionary_encode()
    plain = [" ".join(html.unescape(text).split()) for text in coded.dictionary.to_pylist()]
    return pa.array(plain, pa.string()).take(coded.indices)


def register(db: duckdb.DuckDBPyConnection, name: str, function: Any, takes: list[str], returns: str) -> None:
    """Make a function of Arrow arrays callable from SQL, exactly where the SQL calls it."""
    options: dict[str, Any] = {"type": "arrow", "null_handling": "special", "side_effects": True}
    db.create_function(name, function, [db.sqltype(kind) for kind in takes], db.sqltype(returns), **options)


def to_utc(wall_clock: str, zone: str) -> str:
    return wall_clock if zone == "UTC" else f"utc_clock(timezone({literal(zone)}, {wall_clock}))"
