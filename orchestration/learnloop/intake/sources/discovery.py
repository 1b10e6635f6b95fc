"""Finds the files of a table in DATA."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import translate
from pathlib import Path

from learnloop.intake.headers import plain
from learnloop.settings.intake import TableMapping
from learnloop.settings.schema import InputTable
from learnloop.util.errors import UserError

MAX_DEPTH = 8
HIDDEN = (".", "~$", "__MACOSX")
FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".csv.gz", ".tsv.gz"], "delimited"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json", ".json.gz", ".jsonl.gz", ".ndjson.gz"], "json"),
    ".parquet": "parquet",
    ".xlsx": "workbook",
}
# Passing over one of these would lose a table without a word.
OTHER_DATA = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".zip", ".gz", ".bz2", ".xz", ".zst", ".avro")


class File:
    """A file or a folder. `name` is its path within DATA."""

    def __init__(self, path: Path, name: str, is_folder: bool = False) -> None:
        self._path, self.name, self.is_folder = path, name, is_folder

    @property
    def path(self) -> Path:
        return self._path

    @property
    def format(self) -> str | None:
        return next((kind for ending, kind in FORMATS.items() if self.name.lower().endswith(ending)), None)

    def state(self) -> tuple[object, ...]:
        """It changes when the contents do, and is told without reading them."""
        status = self.path.stat()
        return str(self.path), status.st_size, status.st_mtime_ns

    def digest(self) -> str:
        """A hash of the contents."""
        with self.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


class RemoteFile(File):
    """It is fetched to `copy` when its path is first needed. `version` changes with its contents."""

    def __init__(self, data: "Data", copy: Path, name: str, version: object, is_folder: bool = False) -> None:
        super().__init__(copy, name, is_folder)
        self.data, self.copy, self.version = data, copy, version

    @property
    def path(self) -> Path:
        if not self.copy.exists():
            self.data.fetch([self])
        return self.copy

    def state(self) -> tuple[object, ...]:
        return self.data.root, self.name, self.version


@dataclass(frozen=True)
class Purpose:
    """What some files are read for."""

    table: InputTable
    mapping: TableMapping
    attributes: Sequence[str]
    is_input: bool = False
    """The mapping's SQL selects from them, and they are not the table's own."""


class Data(ABC):
    """The files in one place, oldest first going by their names, in which numbers count as numbers."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._listed: dict[str, list[File]] = {}

    @abstractmethod
    def list_folder(self, folder: str) -> list[File]:
        """What a folder holds directly. The top one has no name."""

    def fetch(self, files: Sequence[RemoteFile]) -> None:
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027
        """Ends the connection, where there is one."""

    def for_reading(self, files: list[File], purpose: Purpose) -> list[File]:
        """The files that hold the rows of these."""
        return files

    def signs(self, files: list[File], purpose: Purpose, today: datetime) -> list[object]:
        """Cheap facts that change when these files gain data. `today` is the start of the day."""
        return [file.state() for file in files]

    def subject(self, name: str) -> str:
        """The part of an entry's name that says what it holds."""
        return name.partition(".")[0]

    def entries(self, folder: str = "") -> list[File]:
        if folder not in self._listed:
            shown = [file for file in self.list_folder(folder) if not _last_part(file).startswith(HIDDEN)]
            self._listed[folder] = sorted(shown, key=_age)
        return self._listed[folder]

    def below(self, entry: File) -> list[File]:
        if not entry.is_folder:
            return [entry]
        if entry.name.count("/") >= MAX_DEPTH:
            raise UserError(f"The folder {entry.name} lies more than {MAX_DEPTH} folders deep, which is the limit.")
        return [file for inner in self.entries(entry.name) for file in self.below(inner)]

    def named(self, table: str) -> list[File]:
        """`NAME.csv` and the like, and the files in the folder `NAME`."""
        files = []
        for entry in self.entries():
            if plain(self.subject(entry.name)) == plain(table):
                if entry.name.lower() == f"{table}.txt":  # What Excel calls its tab-separated files.
                    files.append(entry)
                files += [file for file in self.below(entry) if _is_readable(file)]
        return files

    def matching(self, patterns: str | list[str], setting: str) -> list[File]:
        """The files, and those in the folders, that match any pattern in any letter case."""
        files: set[File] = set()
        listed = [patterns] if isinstance(patterns, str) else patterns
        for pattern in listed:
            for entry in self.match("", Path(pattern).parts):
                files.update(
                    file for file in self.below(entry) if _is_readable(file) or (file == entry and pattern[-1] != "*")
                )
        if listed and not files:
            raise UserError(f"No file in {self.root} matches {' or '.join(listed)}, which {setting} names.")
        return sorted(files, key=_age)

    def match(self, folder: str, parts: Sequence[str]) -> list[File]:
        """The entries below a folder that fit the parts of a pattern."""
        first, rest = parts[0] if parts else "*", parts[1:]
        entries = self.entries(folder)
        if first == "**":
            files = [file for entry in entries for file in self.below(entry)]
            if len(rest) <= 1:
                last = re.compile(translate(rest[-1] if rest else "*"), re.IGNORECASE)
                return [file for file in files if last.match(_last_part(file))]
            deeper = [file for entry in entries if entry.is_folder for file in self.match(entry.name, parts)]
            return self.match(folder, rest) + deeper
        fits = re.compile(translate(first), re.IGNORECASE).match
        found = [entry for entry in entries if _last_part(entry) == first or fits(_last_part(entry))]
        if not rest:
            return found
        return [file for entry in found if entry.is_folder for file in self.match(entry.name, rest)]


class Folder(Data):
    def __init__(self, path: Path, home: Path) -> None:
        if not path.is_dir():
            raise UserError(f"There is no folder {path}.")
        self._path, self._home = path.resolve(), home
        super().__init__(str(self._path))

    def list_folder(self, folder: str) -> list[File]:
        try:
            paths = [path for path in (self._path / folder).iterdir() if path != self._home]
        except OSError as error:
            raise UserError(f"The folder {self._path / folder} cannot be read: {error.strerror}.") from None
        return [File(path, path.relative_to(self._path).as_posix(), path.is_dir()) for path in paths]


def _last_part(file: File) -> str:
    return file.name.rpartition("/")[2]


def _is_readable(file: File) -> bool:
    if not file.format and file.name.lower().endswith(OTHER_DATA):
        raise UserError(f"{file.name} is not in a format that learnloop reads: {', '.join(FORMATS)}.")
    return file.format is not None


def _age(file: File) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name.lower()), file.name
