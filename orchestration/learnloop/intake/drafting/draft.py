"""Drafts `learnloop.toml` from the headers in DATA and the declared settings."""

import glob
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import tomlkit

from learnloop.intake.drafting.guesses import guess_columns, guess_table
from learnloop.intake.formats.opening import open_file, reading
from learnloop.intake.headers import plain
from learnloop.intake.sources.discovery import Data, File
from learnloop.settings.intake import TableMapping
from learnloop.settings.loading import Setting, list_settings
from learnloop.settings.schema import TABLES, InputTable
from learnloop.util.database import connect
from learnloop.util.errors import UserError
from learnloop.util.shipped import EXAMPLES
from learnloop.util.terminal import printable

# For each example that fits any file of its kind: the pattern that it uses, and headers by which to know the file.
KNOWN_EXPORTS = {
    "moodle": ("logs_*", {"time", "eventcontext", "eventname", "description", "origin"}),
    "xapi": ("statements*", {"actor", "verb", "object"}),
    "stripe": ("subscriptions*", {"customerid", "interval", "startdateutc", "currentperiodendutc", "endedatutc"}),
}
COMMON_HEADERS = {plain(name) for table in TABLES.values() for name in table.required} | {"id", "userid", "studentid"}


@dataclass(frozen=True)
class Group:
    """Files that differ only in the numbers in their names, or that share a folder."""

    pattern: str
    name: str
    headers: list[str]
    is_default: bool
    """Its table finds it without a setting."""


def draft_settings(data: Data, scratch: Path) -> tuple[str, list[str]]:
    """The text of the file, and a line on each group of files."""
    mappings, findings, taken = [], list[str](), set[str]()
    groups = sorted(
        _groups(data, scratch, findings), key=lambda group: (not group.is_default, plain(group.name) not in TABLES)
    )
    for group in groups:
        if export := next(
            (name for name, (_, signs) in KNOWN_EXPORTS.items() if signs <= set(map(plain, group.headers))), None
        ):
            text = (EXAMPLES / f"{export}.toml").read_text("utf-8")
            if not taken & (tables := set(tomlkit.parse(text).unwrap()["intake"])):
                mappings.append(text.replace(_toml(KNOWN_EXPORTS[export][0]), _toml(group.pattern)))
                findings.append(f"{group.pattern}: the {export} mapping, for {', '.join(sorted(tables))}")
                taken |= tables
                continue
        table = TABLES.get(plain(group.name)) or guess_table(group.name, group.headers)
        if not table or table.name in taken:
            mappings.append(_comment(f"Not used: {group.pattern}, with the headers {', '.join(group.headers)}."))
            findings.append(f"{group.pattern}: not used")
            continue
        text, lacking = _mapping(table, group)
        mappings.append(text)
        condition = f", once you name its {' and '.join(lacking)}" if lacking else ""
        findings.append(f"{group.pattern}: {table.name}{condition}")
        taken.add(table.name)

    blocks = [_comment("Settings for learnloop. A line that is commented out shows the default.")]
    listed = sorted(
        list_settings(), key=lambda setting: (setting.name.count(".") > 0, not setting.name.startswith("intake."))
    )
    for section, settings in groupby(listed, lambda setting: setting.name.rpartition(".")[0]):
        if section == "intake.TABLE":
            blocks += [*mappings, "# Each table may have these, under [intake.launches] and so on."]
        elif section:
            blocks.append(f"[{section}]")
        blocks += map(_setting, settings)
    return "\n\n".join(block.strip() for block in blocks) + "\n", findings


def _groups(data: Data, scratch: Path, findings: list[str]) -> Iterator[Group]:
    members: dict[str, list[File]] = {}
    for entry in data.entries():
        pattern = glob.escape(entry.name)
        key = pattern if entry.is_folder else re.sub(r"(?<=\D)\d(?:[\d_. T-]*\d)?|^\d{4}[\d_-]*", "*", pattern)
        members.setdefault(key, []).extend(file for file in data.below(entry) if file.format)
    with connect(scratch) as db:
        for pattern, files in members.items():
            if not files:
                continue
            is_alone = len(files) == 1 and "/" not in files[0].name and not re.search(r"\d{4}", files[0].name)
            pattern = glob.escape(files[0].name) if is_alone else pattern
            name = data.subject(pattern)
            table = TABLES.get(plain(name))
            try:
                with reading(files[-1].name):
                    source = open_file(files[-1], plain(name), TableMapping(), COMMON_HEADERS, db)
            except UserError as error:
                findings.append(str(error))
                continue
            is_default = table and files[0] in data.named(table.name)
            headers = [*filter(None, source.headers)]
            yield Group(pattern, table.name if table and is_default else name, headers, bool(is_default))


def _mapping(table: InputTable, group: Group) -> tuple[str, list[str]]:
    found = guess_columns(table, group.headers)
    lacking = [name for name in table.required if name not in found]
    lines = [f"[intake.{table.name}]"]
    if not group.is_default:
        lines.append(f"files = {_toml(group.pattern)}")
    if any(plain(header).endswith("utc") for header in found.values()):
        lines.append('timezone = "UTC"')
    lines.append(f"[intake.{table.name}.columns]")
    for name in table.columns:
        if name not in found:
            lines.append(f'# {name} = ""  # required' if name in lacking else f'# {name} = ""')
        elif plain(found[name]) != plain(name):
            lines.append(f"{name} = {_toml(found[name])}  # a guess")
    if table.name == "contracts" and not found.keys() & {"ends_at", "ended_at"}:
        # Taking payments for contracts that never end would make every subscriber loyal.
        lacking.append("ends_at")
        lines.append("# Without ends_at no contract ever ends. For payments, work it out, as in")
        lines.append("# ends_at = \"as_date(paid_on) + to_months(case plan when 'annual' then 12 else 1 end)\"")
    if lacking:
        lines = [
            f"# Fill in {' and '.join(lacking)}, then take the # from these lines.",
            *(f"# {line}" for line in lines),
        ]
    return "\n".join([_comment(f"{group.pattern} has the headers {', '.join(group.headers)}."), *lines]), lacking


def _setting(setting: Setting) -> str:
    name = setting.name.rpartition(".")[2]
    value = "(not set)" if setting.default is None else _toml(setting.default)
    return f"{_comment(setting.help)}\n# {name} = {value}"


def _toml(value: object) -> str:
    holder = tomlkit.array()  # Within an array, a table is written on one line.
    holder.append(value)
    return holder.as_string()[1:-1]


def _comment(text: str) -> str:
    return textwrap.fill(printable(text), 118, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)
