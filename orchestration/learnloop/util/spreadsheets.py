"""CSV that is safe to open in a spreadsheet."""

from io import BytesIO
from pathlib import Path

import polars as pl

from learnloop.util.files import replacing
from learnloop.util.frames import scan

# A spreadsheet runs a cell that starts with one of these signs. Some start a new cell at a semicolon or a tab.
FORMULA_START = r"(^|[;\t\r\n])(\s*[=+\-@＝＋－＠])"


def as_csv(rows: pl.DataFrame) -> bytes:
    """A quote goes before whatever would be a formula, and a byte-order mark tells Excel that the text is UTF-8."""
    inert = rows.with_columns(pl.col(pl.String).str.replace_all(FORMULA_START, "${1}'${2}"))
    file = BytesIO()
    inert.write_csv(file, include_bom=True, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    return file.getvalue()


def mirror_as_csv(parquet: Path) -> None:
    """Make the CSV beside a Parquet file hold the same rows, or delete it if that file is gone."""
    path = parquet.with_suffix(".csv")
    if not parquet.exists():
        path.unlink(missing_ok=True)
        return
    with replacing(path) as draft:
        draft.write_bytes(as_csv(scan(parquet).collect()))
