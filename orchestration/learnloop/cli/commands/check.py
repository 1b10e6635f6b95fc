from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from learnloop.areas import load_areas
from learnloop.home import Home
from learnloop.home.erasures import read_erasures
from learnloop.intake.audit.refusals import refuse_changed_ids, refuse_without_logs
from learnloop.intake.audit.unread import describe_unread, unread_files
from learnloop.intake.load import loading_order, with_requests
from learnloop.intake.merging.tables import Builder, Loaded
from learnloop.intake.sources.opening import open_data
from learnloop.intake.survey import log_spans, survey
from learnloop.settings.schema import TABLES, InputTable
from learnloop.util.errors import UserError
from learnloop.util.terminal import show

MOST_FILES_SHOWN = 12
MOST_STAFF_SHOWN = 20
CONVENTIONS = {"dmy": "day-first dates", "mdy": "month-first dates", ",": "decimal commas"}


def main(options: Namespace) -> int:
    """Read everything as a run would, and keep nothing. The status is 1 if a run would stop or pass over a table."""
    home = Home(options.home)
    settings, erasures = home.settings(options.overrides, home.chosen_config(options.config)), read_erasures(home)
    tables, problems = {}, []
    with home.scratch() as parts, home.scratch() as raw, open_data(options.data, home, settings) as data:
        builder = Builder(data, settings, parts, raw)
        entries = data.main.entries()
        for table in loading_order(settings):
            try:
                tables[table.name] = loaded = builder.build(table, erasures, Loaded())
                erasures = with_requests(erasures, table, builder)
                show(_describe(table, loaded, builder))
                builder.refuse_rejections(table, loaded)
            except UserError as error:
                problems.append(str(error))
        if problems:
            raise UserError("\nlearnloop: ".join(dict.fromkeys(problems)))
        if staff := tables["learners"].staff:
            named = ", ".join(sorted(staff)[:MOST_STAFF_SHOWN]) + (", ..." if len(staff) > MOST_STAFF_SHOWN else "")
            show([f"Staff: {len(staff):,} left out of every table ({named})", ""])
        used = {part.account.file.partition("/")[0] for loaded in tables.values() for part in loaded.files}
        if unused := [entry.name for entry in entries if entry.name not in used]:
            show([f"Not read: {', '.join(unused[:20])}{', ...' if len(unused) > 20 else ''}", ""])
        refuse_without_logs(data, tables)
        refuse_changed_ids({name: raw / f"{name}.parquet" for name in TABLES}, tables, raw)
        show(_prospects(raw, builder))
        if unread := unread_files(data.main, tables, settings):
            raise UserError(describe_unread(unread))
    return 0


def _describe(table: InputTable, loaded: Loaded, builder: Builder) -> Iterator[str]:
    if not loaded.files:
        return
    yield table.name
    files = list(zip(loaded.files, loaded.accounts, strict=True))
    if len(files) > MOST_FILES_SHOWN:
        files.sort(key=lambda file: (-file[1].rejected, not file[1].notes))
    for part, account in files[:MOST_FILES_SHOWN]:
        found = [CONVENTIONS[choice] for choice in part.conventions.values() if choice in CONVENTIONS]
        yield f"  {account.file}: {', '.join([account.read_as, *found])}"
        yield "    " + _sum(account.model_dump())
        for reason, count, line in builder.reasons(part):
            value = f": {example!r}" if (example := part.examples.get(reason)) else ""
            yield f"    {count:,} rejected because {reason}, first in line {line}{value}"
        yield from (f"    {note}" for note in account.notes)
    if len(loaded.parts) > 1:
        yield f"  all {len(files):,} files: " + _sum(loaded.totals())
    if not table.is_export:
        yield from _columns(table, loaded)
    yield ""


def _columns(table: InputTable, loaded: Loaded) -> Iterator[str]:
    origins = {column: origin for part in loaded.parts for column, origin in part.origins.items()}
    for column, origin in origins.items():
        sql = " ".join(origin.split())
        yield f"  {column:<{max(map(len, origins))}} <- {sql[:90]}{'...' if len(sql) > 90 else ''}"
    if absent := [column for column in table.optional if column not in origins]:
        yield f"  not supplied: {', '.join(absent)}"
    if dropped := sorted({header for part in loaded.parts for header in part.unused.values()}):
        yield f"  not kept: {', '.join(dropped)}"


def _sum(counts: dict[str, int]) -> str:
    terms = " + ".join(f"{counts[name]:,} {name}" for name in ("loaded", "duplicate", "filtered", "rejected"))
    conflicting = counts["conflicting"]
    differing = f"; {conflicting:,} of the duplicates differed from the row kept" if conflicting else ""
    return f"{counts['read']:,} read = {terms}{differing}"


def _prospects(raw: Path, builder: Builder) -> Iterator[str]:
    manifest = survey(raw, raw, builder.settings)
    yield f"A run would be as of {manifest.as_of}, with days in {builder.settings.timezone}."
    for name, (first, last, later) in log_spans(raw, manifest.as_of).items():
        future = f"; {later:,} dated in the future are ignored" if later else ""
        yield f"  {name}: from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC{future}"
    yield ""
    yield "Models (a run skips one that finds too few cases, and says so)"
    for name, area in load_areas().items():
        for answer, needs in area.needs.items():
            lacking = [need.words for need in needs if not need.is_met(manifest)]
            yield f"  no   {name}: {answer} (it needs {lacking[0]})" if lacking else f"  yes  {name}: {answer}"
