"""Reads Excel workbooks."""

import re
import zipfile
from collections.abc import Collection, Iterator
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook

from learnloop.intake.formats.source import BATCH_ROWS, Chunk, Source, empty_source, text_columns
from learnloop.intake.headers import HEADER_ROWS, find_header, header_fit, plain
from learnloop.intake.sources.discovery import File
from learnloop.util.errors import UserError

MAX_SHEET_CELLS = 50_000_000
MAX_WORKBOOK_BYTES = 2 << 30


def open_workbook(file: File, table: str, wanted: str | None, expected: Collection[str]) -> Source:
    _refuse_huge(file)
    with CalamineWorkbook.from_path(file.path) as book:
        names = [name for name in book.sheet_names if plain(name) == plain(wanted or table)]
        if wanted and not names:
            raise UserError(f"{file.name} has no sheet {wanted}, only {', '.join(book.sheet_names)}.")
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names or book.sheet_names}
    tops = {
        name: [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=HEADER_ROWS)]
        for name, sheet in sheets.items()
    }
    fits = {name: max(header_fit(row, expected)[0] for row in top) for name, top in tops.items() if top}
    if not fits:
        return empty_source(file.name)
    name, *rivals = [name for name, fit in fits.items() if fit == max(fits.values())]
    if rivals and expected:
        raise UserError(
            f"{file.name} has the sheets {name} and {rivals[0]}, so set intake.{table}.sheet to one of them."
        )
    position = find_header(tops[name], expected)
    headers = [cell.strip() for cell in tops[name][position]]

    def chunks() -> Iterator[Chunk]:
        rows = sheets[name].to_python(skip_empty_area=False)
        for start in range(position + 1, len(rows), BATCH_ROWS):
            texts = [list(map(_text, row)) for row in rows[start : start + BATCH_ROWS]]
            yield Chunk(text_columns(texts, len(headers)), np.arange(start + 1, start + len(texts) + 1))

    return Source(
        file.name, f"sheet {name} with the header in row {position + 1}", headers, [pa.string()] * len(headers), chunks
    )


def _refuse_huge(file: File) -> None:
    """A sheet is held in memory as one rectangle, however little of it is filled."""
    with zipfile.ZipFile(file.path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise UserError(f"{file.name} unpacks to more than {MAX_WORKBOOK_BYTES >> 30} GB, so save it as CSV.")
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1])) if corner else 0
            if corner and columns * int(corner[2]) > MAX_SHEET_CELLS:
                raise UserError(f"{file.name} has a sheet of more than {MAX_SHEET_CELLS:,} cells, so save it as CSV.")


def _text(cell: object) -> str:
    if isinstance(cell, float):
        if cell.is_integer():
            # A sheet keeps 15 digits. Longer numbers get the spelling by which a damaged id is known.
            return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.14E}"
        # A fourth decimal keeps 1.234 from being taken for thousands.
        return f"{cell:.4f}" if round(cell, 3) == cell != round(cell, 2) else repr(cell)
    if isinstance(cell, timedelta):
        return f"PT{cell.total_seconds()}S"
    if isinstance(cell, date) and not isinstance(cell, datetime):
        return f"{cell} 00:00:00"  # A sheet cannot tell a date from midnight; the rest of the column does.
    return str(cell)
