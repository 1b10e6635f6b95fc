"""Writes every input table to `raw/NAME.parquet`, with all its columns, whether or not DATA has it."""

import hashlib
import re
from pathlib import Path

from learnloop.database import connect, identifier, literal
from learnloop.errors import UserError
from learnloop.home import Home
from learnloop.intake.schema import ATTRIBUTE_PREFIX, MEASURE_PREFIX, SQL_TYPES, TABLES
from learnloop.settings import Settings


def load_raw_tables(data: Path, home: Home, settings: Settings) -> str:
    """Load the Parquet files in `data`, and return their fingerprint."""
    digest = hashlib.sha256(settings.model_dump_json(include={"timezone", "intake"}).encode())
    home.raw.mkdir(parents=True, exist_ok=True)
    with home.scratch() as scratch, connect(scratch) as db:
        for table in TABLES.values():
            file = data / f"{table.name}.parquet"
            source, types = "(select 1 where false)", {}
            if file.exists():
                digest.update(file.read_bytes())
                source = f"read_parquet({literal(file)})"
                types = {row[0]: row[1] for row in db.sql(f"describe from {source}").fetchall()}
                if missing := [name for name in table.required if name not in types]:
                    raise UserError(f"{file} has no column {missing[0]}.")
            columns = []
            for name, kind in table.columns.items():
                value = f"{name if name in types else 'null'}::{SQL_TYPES[kind]}"
                if kind == "time" and settings.timezone != "UTC":
                    value = f"timezone('UTC', timezone({literal(settings.timezone)}, {value}))"
                columns.append(f"{value} as {name}")
            if table.is_activity:
                columns.append(f"{types.get(table.happened_at) != 'DATE'} as has_time")
            for name in sorted(types.keys() - table.columns.keys()):
                safe = re.sub(r"[^a-z0-9]+", "_", name.lower())
                if table.is_activity and types[name] in ("INTEGER", "BIGINT", "DOUBLE"):
                    columns.append(f"{identifier(name)}::double as {MEASURE_PREFIX}{safe}")
                elif table.name == "learners" and name in settings.intake.learner_attributes:
                    columns.append(f"{identifier(name)} as {ATTRIBUTE_PREFIX}{safe}")
            query = f"select {'' if table.is_activity else 'distinct'} {', '.join(columns)} from {source}"
            db.sql(query).write_parquet(str(scratch / file.name))
        (home.raw / "snapshot.json").unlink(missing_ok=True)
        for draft in scratch.glob("*.parquet"):
            draft.replace(home.raw / draft.name)
    return digest.hexdigest()[:16]
