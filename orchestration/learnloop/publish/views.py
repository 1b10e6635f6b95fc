"""A DuckDB file of views over the home's Parquet files. No run opens it, so an analyst who does blocks nothing."""

import glob
from collections.abc import Mapping
from contextlib import closing

from learnloop.home import Home
from learnloop.util.database import connect, identifier, literal
from learnloop.util.digests import digest
from learnloop.util.files import move_into_place, write_text
from learnloop.util.frames import scan


def write_views(home: Home, descriptions: Mapping[str, tuple[str, Mapping[str, str]]]) -> None:
    """`descriptions` has those of each table and of its columns. The file is replaced only when a view changes."""
    files = {path.stem: path for folder in (home.features, home.outputs) for path in folder.glob("[!.]*.parquet")}
    patterns = {name: glob.escape(str(path)) for name, path in files.items()}
    for path in home.features.glob("*/[0-9]*.parquet"):
        files[path.parent.name] = path
        patterns[path.parent.name] = f"{glob.escape(str(path.parent))}/[0-9]*.parquet"

    statements, schemas = [], []
    for name, pattern in sorted(patterns.items()):
        view, schema = identifier(name), scan(files[name]).collect_schema()
        description, columns = descriptions.get(name, ("", {}))
        statements += [
            f"create view {view} as from read_parquet({literal(pattern)}, hive_partitioning = false)",
            f"comment on view {view} is {literal(description)}",
        ]
        for column in filter(columns.__contains__, schema):
            statements.append(f"comment on column {view}.{identifier(column)} is {literal(columns[column])}")
        schemas.append(schema)

    record, version = home.versions / "views.version", digest(statements, schemas)
    if home.views.exists() and record.exists() and record.read_bytes() == version.encode():
        return
    with home.scratch() as scratch:
        draft = scratch / home.views.name
        with closing(connect(scratch, str(draft))) as db:
            db.execute(";".join(["begin", *statements, "commit"]))
        # The log of a session on the old file would be replayed onto the new one.
        home.views.with_name(f"{home.views.name}.wal").unlink(missing_ok=True)
        move_into_place(draft, home.views)
    write_text(record, version)
