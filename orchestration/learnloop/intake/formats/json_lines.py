"""Reads JSON: one object a line, an array, or pages of statements."""

from collections.abc import Collection, Iterator

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from learnloop.intake.formats.json_documents import document_lines, is_document
from learnloop.intake.formats.source import (
    Chunk,
    Source,
    empty_source,
    refuse_wide,
)
from learnloop.intake.formats.text_files import MAX_LINE_BYTES, open_bytes, read_fields, scan_text, too_long
from learnloop.intake.sources.discovery import File
from learnloop.settings.intake import Reading
from learnloop.util.database import literal
from learnloop.util.errors import UserError


def open_json_lines(file: File, reading: Reading, expected: Collection[str], db: duckdb.DuckDBPyConnection) -> Source:
    """Each key at the top level is a column. Nested values stay JSON text, and SQL may ask for `json_line`."""
    text = scan_text(file, reading.encoding, has_lines=False)
    with open_bytes(file) as stream:
        head = stream.read(MAX_LINE_BYTES).decode(text.encoding, "replace").lstrip("\ufeff \t\r\n")
    if not head:
        return empty_source(file.name)
    has_lines = not is_document(file.name, head)
    objects = "(select text, case when text like '{%' and json_valid(text) then text end as object from lines)"

    def lines() -> Iterator[pa.Array]:
        if not has_lines:
            yield from document_lines(file, text.encoding, head)
            return
        # JSON cannot hold this separator unescaped, so each line is one field.
        for batch in read_fields(file, text.encoding, 1, delimiter="\x1f", quote_char=False):
            if (pc.max(pc.binary_length(batch[0])).as_py() or 0) > MAX_LINE_BYTES:
                raise too_long(file)
            yield pc.utf8_trim_whitespace(batch[0])

    def select(what: str) -> Iterator[pa.Table]:
        with db.cursor() as cursor:
            for batch in lines():
                cursor.register("lines", pa.table({"text": batch}))
                yield cursor.sql(f"select {what} from {objects}").to_arrow_table()

    keys: set[str] = set()
    for found in select("distinct unnest(json_keys(object))"):
        keys.update(found[0].to_pylist())
        refuse_wide(file.name, len(keys))
    if not (headers := sorted(keys)) and any(found[0][0].as_py() for found in select("count_if(text <> '')")):
        form = "JSON lines, in which each line is one whole object" if has_lines else "a JSON array of objects"
        raise UserError(f"{file.name} is not {form}.")
    pointers = ", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in headers)
    whole = ["json_line"] if "jsonline" in expected and "json_line" not in keys else []

    def chunks() -> Iterator[Chunk]:
        line = 1
        flaw = "case when object is null and text <> '' then 'it is not a JSON object' end"
        for found in select(f"json_extract_string(coalesce(object, '{{}}'), [{pointers}]::varchar[]), {flaw}, object"):
            values = found[0].combine_chunks()
            columns = [pc.list_element(values, at) for at in range(len(headers))]
            columns += [found[2].combine_chunks()] * len(whole)
            yield Chunk(columns, np.arange(line, line + len(values)), found[1].combine_chunks())
            line += len(values)

    read_as = f"{text.described} JSON{' lines' if has_lines else ''}"
    return Source(file.name, read_as, headers + whole, [pa.string()] * len(headers + whole), chunks)
