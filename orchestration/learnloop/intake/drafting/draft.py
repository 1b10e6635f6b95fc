"""Drafts `learnloop.toml` from the headers in DATA and the declared settings."""

import textwrap
from itertools import groupby
from pathlib import Path

import tomlkit

from learnloop.intake.drafting.groups import KNOWN_EXPORTS, Group, find_groups
from learnloop.intake.drafting.guesses import guess_columns, guess_table
from learnloop.intake.headers import plain
from learnloop.intake.sources.discovery import Data
from learnloop.settings.loading import Setting, list_settings
from learnloop.settings.schema import TABLES, InputTable
from learnloop.util.shipped import EXAMPLES
from learnloop.util.terminal import printable


def draft_settings(data: Data, scratch: Path) -> tuple[str, list[str]]:
    """The text of the file, and a line on each group of files."""
    mappings, findings, taken = [], list[str](), set[str]()

    def named_table(group: Group) -> InputTable | None:
        names = [plain(data.subject(pattern)) for pattern in group.patterns]
        return next((TABLES[name] for name in [group.default_for, *names] if name in TABLES), None)

    def precedence(group: Group) -> tuple[bool, bool, int]:
        return not group.default_for, not named_table(group), [*KNOWN_EXPORTS, None].index(group.export)

    for group in sorted(find_groups(data, scratch, findings), key=precedence):
        if group.export:
            text = (EXAMPLES / f"{group.export}.toml").read_text("utf-8")
            if not taken & (tables := set(tomlkit.parse(text).unwrap()["intake"])):
                mappings.append(text.replace(_toml(KNOWN_EXPORTS[group.export][0]), _files(group)))
                findings.append(f"{_shown(group)}: the {group.export} mapping")
                taken |= tables
                continue
        table = named_table(group) or guess_table(" ".join(map(data.subject, group.patterns)), group.headers)
        if not table or table.name in taken or group.export:
            remedy = "Map it, or add it to intake.ignore."
            mappings.append(
                _comment(f"Not used: {_shown(group)}, with the headers {', '.join(group.headers)}. {remedy}")
            )
            findings.append(f"{_shown(group)}: not used")
            continue
        is_found = group.default_for and set(group.files) <= set(data.named(table.name))
        text, lacking = _mapping(table, group, None if is_found else _files(group))
        mappings.append(text)
        condition = f", once you name its {' and '.join(lacking)}" if lacking else ""
        findings.append(f"{_shown(group)}: {table.name}{condition}")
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


def _files(group: Group) -> str:
    return _toml(group.patterns[0] if len(group.patterns) == 1 else group.patterns)


def _shown(group: Group) -> str:
    return ", ".join(group.patterns) + (f" ({len(group.files):,} files)" if len(group.files) > 1 else "")


def _mapping(table: InputTable, group: Group, files: str | None) -> tuple[str, list[str]]:
    found = guess_columns(table, group.headers)
    lacking = [name for name in table.required if name not in found]
    lines = [f"[intake.{table.name}]"]
    if files:
        lines.append(f"files = {files}")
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
    return "\n".join([_comment(f"{_shown(group)} has the headers {', '.join(group.headers)}."), *lines]), lacking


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
