"""Reads `learnloop.toml` and the overrides of a call, and lists the settings for the manual."""

import json
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from learnloop.settings import Settings
from learnloop.settings.intake import TableMapping
from learnloop.util.errors import UserError
from learnloop_ml.core.settings import Section


class Setting(NamedTuple):
    name: str
    default: Any
    help: str


def list_settings() -> list[Setting]:
    """Every setting, in the order of declaration. Those of each input table are listed once, as `intake.TABLE`."""
    listed = {}
    for path, setting, owner in _declarations(Settings()):
        name = f"intake.TABLE.{path[-1]}" if isinstance(owner, TableMapping) else setting.name
        listed[name] = setting._replace(name=name)
    return list(listed.values())


def load_settings(file: Path, overrides: Iterable[str] = ()) -> Settings:
    """Read `file` if it exists. Each override is a line of TOML, such as `features.grace_days=7`."""
    try:
        values = _parse(file.read_text(encoding="utf-8-sig"), str(file)) if file.exists() else {}
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text, so save it again as that.") from None
    _anchor_project(values, file.parent)
    for override in overrides:
        _merge(values, _parse_override(override))
    _anchor_project(values, Path.cwd())
    try:
        return Settings(**values)
    except ValidationError as error:
        problem = error.errors()[0]
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        raise UserError(f"There is no setting {name}; the nearest is {_nearest(name.split('.'))}.")
    cause = (problem["msg"][0].lower() + problem["msg"][1:]).removeprefix("value error, ")
    raise UserError(f"The setting {name} is wrong: {cause}.")


def _anchor_project(values: dict[str, Any], folder: Path) -> None:
    if isinstance(project := values.get("dbt_project"), str):
        values["dbt_project"] = (folder / Path(project).expanduser()).resolve()


def _declarations(section: Section, within: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Setting, Section]]:
    for name, field in type(section).model_fields.items():
        path, value = (*within, name), getattr(section, name)
        if isinstance(value, Section):
            yield from _declarations(value, path)
        else:
            default = section.model_dump(include={name})[name]
            yield path, Setting(".".join(path), default, " ".join((field.description or "").split())), section


def _nearest(wrong: list[str]) -> str:
    """The name that is spelt most like it, wherever it stands, since a setting may be in the wrong section."""

    def likeness(path: tuple[str, ...]) -> float:
        own = SequenceMatcher(None, wrong[-1].lower(), path[-1]).ratio()
        return own + 0.25 * (list(path[:-1]) == wrong[:-1]) + 0.05 * (path[0] == wrong[0])

    paths = [path[:length] for path, _, _ in _declarations(Settings()) for length in range(1, len(path) + 1)]
    nearest = max(paths, key=likeness)
    return ".".join(nearest)


def _parse_override(override: str) -> dict[str, Any]:
    name, equals, value = override.partition("=")
    if not equals:
        raise UserError(f"--set {override} is not of the form NAME=VALUE.")
    # A shell takes the quotes away, so what is not a TOML value is text.
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(override)
    return _parse(f"{name} = {json.dumps(value.strip(), ensure_ascii=False)}", f"--set {override}")


def _parse(text: str, origin: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{origin} is not valid TOML: {error}.") from None


def _merge(values: dict[str, Any], changes: dict[str, Any]) -> None:
    for name, value in changes.items():
        if isinstance(value, dict) and isinstance(values.get(name), dict):
            _merge(values[name], value)
        else:
            values[name] = value
