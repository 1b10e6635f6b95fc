"""The `[intake]` settings: which files hold each table, and how to read them."""

import codecs
from dataclasses import replace
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from learnloop.remote.address import location, parse_url
from learnloop.settings.schema import DISPLAY_NAME, TABLES, InputTable, Kind
from learnloop.util.errors import UserError
from learnloop_ml.core.settings import Section


def _known_zone(name: str) -> str:
    if name != "UTC" and name not in (zones := available_timezones()):
        [nearest] = get_close_matches(name.title(), zones, 1) or ["Europe/Madrid"]
        raise ValueError(f"{name} is not a zone name such as {nearest}")
    return name


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name} is not an encoding such as utf-8 or cp1251") from None
    return codecs.lookup(name).name


def _source_without_password(source: str) -> str:
    """Settings are copied to Dagster and MLflow."""
    if isinstance(place := location(source), Path):
        if not place.is_absolute():
            raise ValueError("a folder must be given by its full path")
    elif not place.startswith("env:"):
        try:
            secrets = parse_url(place, "it").secrets
        except UserError as error:
            raise ValueError(str(error).rstrip(".")) from None
        if secrets:
            raise ValueError('it has a password, so put the URL in an environment variable and write "env:NAME"')
    return source


Zone = Annotated[str, AfterValidator(_known_zone)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]


class Reading(Section):
    """How text is read."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order in dates such as 03/11/18: "dmy", "mdy" or "ymd". By default the other dates settle it."""
    decimal_mark: Literal[".", ","] | None = None
    """The decimal mark in numbers such as 1,234: "." or ",". By default the other numbers settle it."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """The encoding of text files. By default it is detected, and `learnloop check` shows the choice."""
    separator: str | None = Field(None, pattern=r"^[\t -!#-~]$")
    """The character between fields. By default a comma, semicolon, tab or bar, whichever fits."""


class TableMapping(Reading):
    """Where one table comes from. Its reading settings take the place of those in [intake]."""

    source: Annotated[str, AfterValidator(_source_without_password)] | None = None
    """Where this table is, if not in DATA: a folder's full path, a URL without a password, or "env:NAME" of a URL."""
    files: str | list[str] | None = None
    """Patterns within DATA, such as "logs/**/*.csv", or tables of a database. By default what has the table's name."""
    sheet: str | None = None
    """The sheet of a workbook. By default the one whose header fits."""
    timezone: Zone | None = None
    """The zone of this table's timestamps that have no offset, where it is not the general one."""
    filter: str | None = None
    """An SQL condition on the file's columns. Other rows count as filtered."""
    optional: list[str] = []
    """Headers that the SQL names, in snake case, and that a file may lack. They are then empty."""
    inputs: dict[str, str] = {}
    """Further files for the SQL to select from, as name = "pattern"."""
    query: str | None = None
    """An SQL query over the inputs, whose rows take the place of the files."""
    columns: dict[str, str] = {}
    """For each column, a header or an SQL expression. By default the header with the column's name."""
    measures: dict[str, str] | None = None
    """The further numbers to sum by day, as name = "header or SQL". By default all that are not identifiers."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.query and self.files:
            raise ValueError("it has both files and a query, and a query takes its files from inputs")
        return self


class OwnTable(TableMapping):
    """An input table of a team's own, for its dbt project."""

    types: dict[Name, Kind]
    """Each column's type. Only these columns are kept."""
    time: str | None = None
    """The column that says when a row became known. A table about learners must have one."""
    key: list[str] = []
    """The columns that make rows in different files versions of one row. By default, all."""
    known_ahead: list[str] = []
    """Times that are known before they pass, such as a deadline. Other times are blank until they have passed."""
    known_from: dict[str, str] = {}
    """Columns that are blank until the time in another column has passed, as column = "time column"."""

    @model_validator(mode="after")
    def _names_its_own_columns(self) -> Self:
        times = [*filter(None, [self.time]), *self.known_ahead, *self.known_from.values()]
        if unknown := [name for name in [*times, *self.key, *self.known_from, *self.columns] if name not in self.types]:
            raise ValueError(f"{unknown[0]} is not among its types")
        if wrong := [name for name in times if self.types[name] != "time"]:
            raise ValueError(f'the type of {wrong[0]} must be "time"')
        if "learner_id" in self.types and not self.time:
            raise ValueError("it needs time, the column by which its rows are cut at the as-of day")
        if any(self.types.get(name, "text") != "text" for name in ("learner_id", "other_id")):
            raise ValueError('the type of a learner\'s id must be "text"')
        return self

    def table(self, name: str) -> InputTable:
        required = {
            column: kind for column, kind in self.types.items() if column in ("learner_id", "other_id", self.time)
        }
        optional = {column: kind for column, kind in self.types.items() if column not in required}
        pending = tuple(
            column for column, kind in optional.items() if kind == "time" and column not in self.known_ahead
        )
        filled_later = (*pending, *self.known_from)
        key = tuple(self.key or [column for column in self.types if column not in filled_later])
        return InputTable(
            name,
            required,
            optional,
            self.time,
            key=key,
            filled_later=filled_later,
            pending=pending,
            known_from=self.known_from,
            is_own=True,
        )


class IntakeSettings(Reading):
    """How the files are read."""

    learner_attributes: list[str] = []
    """Further columns of `learners` that models may use. Name only what is known at sign-up."""
    earliest_day: date = date(1990, 1, 1)
    """Rows dated earlier are rejected, as are sessions and launches before 2000."""
    max_rejected_share: float = Field(0.01, ge=0, le=1)
    """A run stops when a table's rejected rows are above both this share and max_rejected_rows."""
    max_rejected_rows: int = Field(10, ge=0)
    """A run stops when a table's rejected rows are above both this number and max_rejected_share."""
    ignore: list[str] = []
    """Patterns of files in DATA that no table needs. `learnloop check` fails on any other table that goes unread."""
    own: dict[Name, OwnTable] = {}
    """A team's own input tables, each under [intake.own.NAME]. The manual's page on extending has their settings."""
    learners: TableMapping = TableMapping()
    contracts: TableMapping = TableMapping()
    pauses: TableMapping = TableMapping()
    sessions: TableMapping = TableMapping()
    launches: TableMapping = TableMapping()
    content: TableMapping = TableMapping()
    enrolments: TableMapping = TableMapping()
    offers: TableMapping = TableMapping()
    links: TableMapping = TableMapping()
    messages: TableMapping = TableMapping()
    assignments: TableMapping = TableMapping()
    erasures: TableMapping = TableMapping()
    moodle: TableMapping = TableMapping()
    xapi: TableMapping = TableMapping()

    @field_validator("own")
    @classmethod
    def _has_new_names(cls, own: dict[str, OwnTable]) -> dict[str, OwnTable]:
        if taken := sorted(own.keys() & TABLES.keys()):
            raise ValueError(f"learnloop has a table {taken[0]} already")
        return own

    @field_validator(*TABLES)
    @classmethod
    def _fits_table(cls, mapping: TableMapping, info: ValidationInfo) -> TableMapping:
        table = TABLES[str(info.field_name)]
        for name in mapping.columns:
            if name not in table.columns and (table.name, name) != ("learners", DISPLAY_NAME):
                [nearest] = get_close_matches(name, table.columns, 1, 0)
                raise ValueError(f"{table.name} has no column {name}; the nearest is {nearest}")
        if mapping.measures and not table.is_activity:
            raise ValueError("only sessions and launches have measures")
        return mapping

    def tables(self) -> dict[str, InputTable]:
        """Every input table, a team's own included."""
        tables = TABLES | {name: own.table(name) for name, own in self.own.items()}
        if DISPLAY_NAME in self.learners.columns:
            learners = tables["learners"]
            tables["learners"] = replace(learners, optional=learners.optional | {DISPLAY_NAME: "text"})
        return tables

    def mapping(self, table: str) -> TableMapping:
        """The table's mapping, with the general reading settings where it has none of its own."""
        own: TableMapping = self.own.get(table) or getattr(self, table)
        return own.model_copy(update={name: getattr(own, name) or getattr(self, name) for name in Reading.model_fields})
