"""Bytes into fields of text, for the formats that have lines."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.csv
from chardetng_py import EncodingDetector

from learnloop.intake.sources.discovery import File
from learnloop.util.errors import UserError

MAX_LINE_BYTES = 1 << 20
# A line of the longest kind fits in a block even when decoding makes it three times as long.
BLOCK_BYTES = 4 * MAX_LINE_BYTES
SAMPLE_BYTES = 1 << 17
GUESSED = "a guess, which intake.encoding overrides"
# The detector answers with the web's labels, which stand for Microsoft's wider encodings.
CODECS = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "GBK": "gb18030", "Big5": "cp950", "windows-874": "cp874"}
# Text with lone accents and signs, as in "Fête" or "£9.99", fits many encodings. These bytes are rare in Western text.
BEYOND_WESTERN = re.compile(rb"[\x80-\xff]{2}|[A-Za-z][\xa1-\xbf][a-z]")


@dataclass(frozen=True)
class Text:
    """What one pass over a file's bytes shows."""

    encoding: str
    is_guess: bool
    densest_lines: int
    """The most lines in any megabyte."""

    @property
    def described(self) -> str:
        return f"{self.encoding} ({GUESSED})" if self.is_guess else self.encoding


def open_bytes(file: File) -> pa.NativeFile:
    return pa.input_stream(str(file.path), compression="gzip" if file.name.lower().endswith(".gz") else None)


def scan_text(file: File, encoding: str | None, has_lines: bool = True) -> Text:
    """Refuse a line that is too long, and choose an encoding unless one is given."""
    head, sample, open_line, densest = b"", b"", 0, 0
    with open_bytes(file) as stream:
        while block := stream.read(MAX_LINE_BYTES):
            head = head or block[:4]
            # Encodings differ only beyond ASCII, which may begin anywhere.
            if not encoding and len(sample) < SAMPLE_BYTES and not block.isascii():
                sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
            breaks = [at for at in (block.find(b"\n"), block.find(b"\r")) if at >= 0]
            if has_lines and open_line + min(breaks, default=len(block)) > MAX_LINE_BYTES:
                raise too_long(file)
            last_break = max(block.rfind(b"\n"), block.rfind(b"\r"))
            open_line = len(block) - last_break - 1 if breaks else open_line + len(block)
            densest = max(densest, block.count(b"\n") or block.count(b"\r"))
    chosen = encoding or _encoding(head, sample[:SAMPLE_BYTES])
    return Text(chosen, not encoding and not chosen.startswith("utf"), densest)


def _encoding(head: bytes, sample: bytes) -> str:
    # chardetng leaves to its caller the encodings that a file announces in its first bytes.
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if head.startswith(codecs.BOM_UTF8):
        return "utf-8"
    if head.count(0) == 2:
        return "utf-16-le" if head[0] else "utf-16-be"
    detector = EncodingDetector()
    detector.feed(sample, last=len(sample) < SAMPLE_BYTES)
    label = detector.guess(tld=None if BEYOND_WESTERN.search(sample) else b"uk", allow_utf8=True)
    return codecs.lookup(CODECS.get(label, label)).name


def too_long(file: File) -> UserError:
    return UserError(
        f"{file.name} has a line of more than {MAX_LINE_BYTES >> 20} MB, which is the limit, or a quote that is never "
        "closed."
    )


def not_text(file: File, encoding: str, place: str = "") -> UserError:
    return UserError(
        f"{file.name} is not {encoding} text{place}: it is damaged, or it needs the setting intake.encoding."
    )


def read_fields(file: File, encoding: str, width: int, **dialect: Any) -> Iterator[pa.RecordBatch]:
    names = list(map(str, range(width)))
    types = dict.fromkeys(names, pa.string())
    try:
        with open_bytes(file) as stream:
            yield from pa.csv.open_csv(
                stream,
                # Threads would lose the row numbers.
                pa.csv.ReadOptions(column_names=names, encoding=encoding, block_size=BLOCK_BYTES, use_threads=False),
                pa.csv.ParseOptions(ignore_empty_lines=False, **dialect),
                pa.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
            )
    except (pa.ArrowInvalid, UnicodeError) as error:
        if "straddl" in str(error):
            raise too_long(file) from None
        # Arrow's own message may quote a row, which must not reach a log.
        row = re.search(r"Row #(\d+)", str(error))
        raise not_text(file, encoding, f" in row {row[1]}" if row else "") from None
