"""Sorts the files in DATA into groups that each hold one table."""

import glob
import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from learnloop.intake.exports import EXPORTS
from learnloop.intake.formats.opening import open_file, reading
from learnloop.intake.headers import plain
from learnloop.intake.sources.discovery import Data, File
from learnloop.settings.intake import TableMapping
from learnloop.settings.schema import TABLES
from learnloop.util.database import connect
from learnloop.util.errors import UserError

# For each example that fits any file of its kind: the pattern that it uses, and headers by which to know the file.
# Where two give the same table, the first is the better source.
KNOWN_EXPORTS = {
    "moodle": ("logs_*", set(map(plain, EXPORTS["moodle"].headers))),
    "xapi": ("statements*", set(map(plain, EXPORTS["xapi"].headers))),
    "stripe_invoices": ("invoices*", {"customer", "subscription", "status", "total", "maximumlineitemperiodendutc"}),
    "stripe": ("subscriptions*", {"customerid", "interval", "status", "currentperiodendutc"}),
}
COMMON_HEADERS = {plain(name) for table in TABLES.values() for name in table.required} | {"id", "userid", "studentid"}
MOST_OPENED = 50
"""More files than this with one pattern of name are a series, and the newest stands for them all."""


@dataclass
class Group:
    files: list[File]
    patterns: list[str]
    headers: list[str]
    default_for: str | None
    """The table that finds the first of these files without a setting."""

    @property
    def export(self) -> str | None:
        found = set(map(plain, self.headers))
        return next((name for name, (_, signs) in KNOWN_EXPORTS.items() if signs <= found), None)

    @property
    def kind(self) -> object:
        """Equal for files that can be read with one mapping."""
        return self.export or frozenset(map(plain, self.headers))


def find_groups(data: Data, scratch: Path, problems: list[str]) -> list[Group]:
    """Files belong together if they have the same header, or like headers and names that differ only in numbers."""
    groups: list[Group] = []
    for group in sorted(_by_name(data, scratch, problems), key=lambda group: group.default_for is None):
        # Erasures cannot be undone, and two tables of a database are never one.
        alike = [other for other in groups if other.kind == group.kind and other.default_for != "erasures"]
        if alike and group.headers and not group.default_for and group.files[0].format != "table":
            alike[0].files += group.files
            alike[0].patterns += group.patterns
        else:
            groups.append(group)
    for group in groups:
        group.patterns = _fewest_patterns(data, group)
    return groups


def _by_name(data: Data, scratch: Path, problems: list[str]) -> list[Group]:
    families: dict[str, list[File]] = {}
    for entry in data.entries():
        pattern = glob.escape(entry.name)
        key = pattern if entry.is_folder else re.sub(r"(?<=\D)\d(?:[\d_. T-]*\d)?|^\d{4}[\d_-]*", "*", pattern)
        families.setdefault(key, []).extend(file for file in data.below(entry) if file.format)
    groups = []
    with connect(scratch) as db:
        for pattern, files in families.items():
            if len(files) == 1 and "/" not in files[0].name and not re.search(r"\d{4}", files[0].name):
                pattern = glob.escape(files[0].name)
            name = plain(data.subject(pattern))
            default_for = name if files and name in TABLES and files[0] in data.named(name) else None
            is_one_table = default_for or len(files) > MOST_OPENED
            family: list[Group] = []
            for file in reversed(files[-1:] if is_one_table else files):
                try:
                    with reading(file.name):
                        source = open_file(file, name, TableMapping(), COMMON_HEADERS, db)
                except UserError as error:
                    problems.append(str(error))
                    continue
                own = Group(files if is_one_table else [file], [pattern], [*filter(None, source.headers)], default_for)
                if like := [group for group in family if _is_later_form(group, own)]:
                    like[0].files.insert(0, file)
                    like[0].headers = like[0].headers or own.headers
                else:
                    family.append(own)
            groups += family
    return groups


def _is_later_form(later: Group, earlier: Group) -> bool:
    """An export gains and loses a column now and then, and is empty on a quiet day."""
    ours, theirs = set(map(plain, later.headers)), set(map(plain, earlier.headers))
    is_alike = later.export == earlier.export and 3 * len(ours & theirs) >= 2 * len(ours | theirs)
    return is_alike or not ours or not theirs


def _fewest_patterns(data: Data, group: Group) -> list[str]:
    """Patterns that match no other file. The wider they are, the more of the files to come they will find."""

    def fits(pattern: str) -> bool:
        matched = {file for entry in data.match("", Path(pattern).parts) for file in data.below(entry) if file.format}
        return matched <= set(group.files)

    patterns = list(dict.fromkeys(group.patterns))
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*(file.name for file in group.files), strict=False))
    start = re.sub(r"[\d_. (-]+$", "", "".join(letters[0] for letters in shared))
    if len(patterns) > 1 and len(start) >= 3 and "/" not in start and fits(wide := glob.escape(start) + "*"):
        return [wide]
    return patterns if all(map(fits, patterns)) else [glob.escape(file.name) for file in group.files]
