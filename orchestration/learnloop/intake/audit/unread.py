"""Files in DATA that look like tables and that no table reads."""

from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatch

from learnloop.intake.merging.tables import Loaded
from learnloop.intake.sources.discovery import OTHER_DATA, Data, File, RemoteFile
from learnloop.settings import Settings
from learnloop.util.errors import UserError

MOST_NAMED = 10


def unread_files(data: Data, tables: Mapping[str, Loaded], settings: Settings) -> list[str]:
    """Their names. What `intake.ignore` matches is unread on purpose."""
    read = {part.account.file for loaded in tables.values() for part in loaded.files}

    def is_ignored(file: File) -> bool:
        patterns = [pattern.lower().rstrip("/") for pattern in settings.intake.ignore]
        return any(fnmatch(file.name.lower(), each) for pattern in patterns for each in (pattern, f"{pattern}/*"))

    files: list[File] = []
    for entry in data.entries():
        # A folder that cannot be listed is an error only if a table needs it.
        with suppress(UserError):
            files += [] if is_ignored(entry) else data.below(entry)
    return [file.name for file in files if file.name not in read and not is_ignored(file) and _looks_like_table(file)]


def describe_unread(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return (
        f"No table reads {', '.join(names[:MOST_NAMED])}{more}. Add each to a table's `files`, or to intake.ignore if "
        "it is not needed."
    )


def _looks_like_table(file: File) -> bool:
    # Most tables of a database are the application's own.
    if file.format == "table" or not (file.format or file.name.lower().endswith(OTHER_DATA)):
        return False
    return isinstance(file, RemoteFile) or not file.path.is_file() or file.path.stat().st_size > 0
