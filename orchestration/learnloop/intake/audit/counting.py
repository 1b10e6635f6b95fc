"""A table's rows by day, which is all that the audit looks at."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import duckdb

from learnloop.settings.schema import InputTable
from learnloop.util.database import identifier, literal, parquet

DailyRows = dict[date, int]
UNDATED = date.min
"""Stands for the day of a row that has none."""


@dataclass(frozen=True)
class RowCounter:
    db: duckdb.DuckDBPyConnection
    zone: str

    def rows(self, table: InputTable, path: Path, condition: str = "true") -> DailyRows:
        return self._by_day(table, f"(from {parquet(path)} where {condition})")

    def distinct_rows(self, table: InputTable, path: Path, without: Collection[str]) -> DailyRows:
        """Rows that differ in a required column, less those of the learners in `without`."""
        self.db.execute("create or replace table left_out as select unnest(?::varchar[]) as id", [list(without)])
        stays = " and ".join(
            ["true", *(f"coalesce({column}, '') not in (from left_out)" for column in table.learner_columns)]
        )
        columns = ", ".join(map(identifier, dict.fromkeys(filter(None, [*table.required, table.happened_at]))))
        return self._by_day(table, f"(select distinct {columns or '*'} from {parquet(path)} where {stays})")

    def learners(self, table: InputTable, path: Path) -> set[str]:
        queries = (f"select distinct {column} from {parquet(path)}" for column in table.learner_columns)
        return {learner for query in queries for (learner,) in self.db.execute(query).fetchall() if learner}

    def columns(self, path: Path) -> list[str]:
        return self.db.sql(f"from {parquet(path)}").columns

    def _by_day(self, table: InputTable, rows: str) -> DailyRows:
        moment = identifier(table.happened_at) if table.happened_at else "null::timestamp"
        # Every zone's days begin on a quarter of an hour. Converting each row's own time would take ten times as long.
        quarters = f"select floor(epoch({moment}) / 900) as quarter, count(*) as rows from {rows} group by 1"
        day = f"timezone({literal(self.zone)}, to_timestamp(quarter * 900))::date"
        counts = self.db.execute(f"select {day}, sum(rows) from ({quarters}) group by 1").fetchall()
        return {day or UNDATED: int(count) for day, count in counts}
