"""Takes the records out of JSON that is not one object a line: an array, or the pages of a learning record store."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

import ijson
import pyarrow as pa

from learnloop.intake.formats.text_files import BLOCK_BYTES, MAX_LINE_BYTES, open_bytes
from learnloop.intake.sources.discovery import File
from learnloop.util.errors import UserError

MAX_VALUE_BYTES = 32 << 20
"""How much is parsed at once. An array or a page of statements is read record by record, whatever its size."""
PAGE = re.compile(r'\{\s*(?:"more"\s*:\s*(?:"[^"]*"|null)\s*,\s*)?"statements"\s*:\s*\[')


def is_document(name: str, head: str) -> bool:
    """`head` is the start of the file's text. A `.json` file may hold JSON lines too."""
    if PAGE.match(head):
        return True
    first, _, rest = head.partition("\n")
    is_lines = first.startswith("{") and first.rstrip().endswith("}") and bool(rest.strip())
    return name.lower().removesuffix(".gz").endswith(".json") and not is_lines


def document_lines(file: File, encoding: str, head: str) -> Iterator[pa.Array]:
    """Batches of records, each written as one line of JSON."""
    # Moodle wraps its array in a second one.
    brackets = head[: len(head) - len(head.lstrip("[ \t\r\n"))].count("[")
    path = "statements.item" if PAGE.match(head) else ".".join(["item"] * min(brackets, 2))
    lines, size = list[str](), 0
    with open_bytes(file) as stream:
        source = _BoundedUtf8(file.name, stream, encoding)
        try:
            for value in ijson.items(source, path, multiple_values=True, use_float=True, buf_size=MAX_LINE_BYTES):
                source.pending = 0
                for record in _records(value):
                    lines.append(json.dumps(record, ensure_ascii=False))
                    size += len(lines[-1])
                    if len(lines[-1]) > MAX_LINE_BYTES:
                        raise UserError(f"{file.name} has a record of more than 1 MB, which is the limit.")
                if size > BLOCK_BYTES:
                    yield pa.array(lines, pa.string())
                    lines, size = [], 0
        except (ijson.JSONError, UnicodeError, RecursionError):
            # The parser's own message quotes the text, which must not reach a log.
            raise UserError(f"{file.name} is not whole JSON in {encoding}: it is damaged or cut short.") from None
    if lines:
        yield pa.array(lines, pa.string())


def _records(value: Any) -> list[Any]:
    """The statements of a page, or else the value itself."""
    statements = value.get("statements") if isinstance(value, dict) else None
    return statements if isinstance(statements, list) else [value]


class _BoundedUtf8:
    """Gives the parser UTF-8, and stops it before one endless value fills the memory."""

    def __init__(self, name: str, stream: pa.NativeFile, encoding: str) -> None:
        self._name, self._stream = name, stream
        self._decoder = codecs.getincrementaldecoder("utf-8-sig" if encoding == "utf-8" else encoding)()
        self.pending = 0

    def read(self, size: int) -> bytes:
        self.pending += size
        if self.pending > MAX_VALUE_BYTES:
            raise UserError(
                f"{self._name} has a JSON value of more than {MAX_VALUE_BYTES >> 20} MB, which is the limit, so save "
                "its records as an array or as JSON lines."
            )
        return self._decoder.decode(self._stream.read(size)).encode()
