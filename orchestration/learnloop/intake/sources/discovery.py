"""Finds the files of a table in DATA."""

import re
from dataclasses import dataclass
from fnmatch import translate
from pathlib import Path

from learnloop.intake.headers import plain
from learnloop.util.errors import UserError

MAX_DEPTH = 8
FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".csv.gz", ".tsv.gz"], "delimited"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json", ".json.gz", ".jsonl.gz", ".ndjson.gz"], "json"),
    ".parquet": "parquet",
    ".xlsx": "workbook",
}
# Passing over one of these would lose a table without a word.
OTHER_DATA = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".zip", ".gz", ".bz2", ".xz", ".zst", ".avro")


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    """The path within DATA."""

    @property
    def format(self) -> str | None:
        return next((kind for ending, kind in FORMATS.items() if self.name.lower().endswith(ending)), None)

    def state(self) -> tuple[str, int, int]:
        status = self.path.stat()
        return str(self.path), status.st_size, status.st_mtime_ns


class Data:
    """The files below a folder, oldest first going by their names, in which numbers count as numbers."""

    def __init__(self, root: Path, home: Path) -> None:
        if not root.is_dir():
            raise UserError(f"There is no folder {root}.")
        self.root, self._home = root.resolve(), home
        self._listed: dict[Path, list[File]] = {}

    def entries(self, folder: Path | None = None) -> list[File]:
        folder = folder or self.root
        if folder not in self._listed:
            try:
                paths = [path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__MACOSX"))]
            except OSError as error:
                raise UserError(f"The folder {folder} cannot be read: {error.strerror}.") from None
            found = [File(path, path.relative_to(self.root).as_posix()) for path in paths if path != self._home]
            self._listed[folder] = sorted(found, key=_age)
        return self._listed[folder]

    def below(self, entry: File) -> list[File]:
        if not entry.path.is_dir():
            return [entry]
        if entry.name.count("/") >= MAX_DEPTH:
            raise UserError(f"The folder {entry.name} lies more than {MAX_DEPTH} folders deep, which is the limit.")
        return [file for inner in self.entries(entry.path) for file in self.below(inner)]

    def named(self, table: str) -> list[File]:
        """`NAME.csv` and the like, and the files in the folder `NAME`."""
        files = []
        for entry in self.entries():
            if plain(entry.name.partition(".")[0]) == table:
                if entry.name.lower() == f"{table}.txt":  # What Excel calls its tab-separated files.
                    files.append(entry)
                files += [file for file in self.below(entry) if _is_readable(file)]
        return files

    def matching(self, patterns: str | list[str], setting: str) -> list[File]:
        """The files, and those in the folders, that match any pattern in any letter case."""
        files: set[File] = set()
        listed = [patterns] if isinstance(patterns, str) else patterns
        for pattern in listed:
            for entry in self._match(self.root, Path(pattern).parts):
                files.update(
                    file for file in self.below(entry) if _is_readable(file) or (file == entry and pattern[-1] != "*")
                )
        if listed and not files:
            raise UserError(f"No file in {self.root} matches {' or '.join(listed)}, which {setting} names.")
        return sorted(files, key=_age)

    def _match(self, folder: Path, parts: tuple[str, ...]) -> list[File]:
        first, rest = parts[0] if parts else "*", parts[1:]
        if first == "**":
            last = re.compile(translate(rest[-1] if rest else "*"), re.IGNORECASE)
            files = [file for entry in self.entries(folder) for file in self.below(entry)]
            if len(rest) <= 1:
                return [file for file in files if last.match(file.path.name)]
            folders = {parent for file in files for parent in file.path.parents if parent.is_relative_to(folder)}
            return [file for inner in folders for file in self._match(inner, rest)]
        fits = re.compile(translate(first), re.IGNORECASE).match
        found = [entry for entry in self.entries(folder) if entry.path.name == first or fits(entry.path.name)]
        if not rest:
            return found
        return [file for entry in found if entry.path.is_dir() for file in self._match(entry.path, rest)]


def _is_readable(file: File) -> bool:
    if not file.format and file.name.lower().endswith(OTHER_DATA):
        raise UserError(f"{file.name} is not in a format that learnloop reads: {', '.join(FORMATS)}.")
    return file.format is not None


def _age(file: File) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name.lower()), file.name
