"""Parses the dbt project, a team's own included, once for each state of its files."""

import shutil
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from learnloop.dbt.runner import invoke
from learnloop.dbt.variables import NO_INPUT, dbt_vars
from learnloop.home import Home
from learnloop.settings import Settings
from learnloop.util import compiled
from learnloop.util.digests import digest, source_digest
from learnloop.util.errors import UserError
from learnloop.util.files import move_into_place
from learnloop.util.shipped import DBT_PROJECT

SOURCE_SUFFIXES = (".sql", ".yml", ".yaml", ".md", ".csv", ".py")
# The last marks a parse as whole.
PARSED_FILES = ("partial_parse.msgpack", "manifest.json")
NOT_SOURCES = ("target", "logs", "dbt_packages/learnloop")


def parse(home: Home, own_project: Path | None) -> tuple[Path, Path]:
    """Returns the project's folder, and the folder with its manifest.

    Vars change what a model selects, never what it refers to, so one parse serves every run.
    """
    if own_project and not (own_project / "dbt_project.yml").is_file():
        raise UserError(f"The setting dbt_project names {own_project}, which has no dbt_project.yml.")
    files = _sources(DBT_PROJECT, Path("dbt_packages/learnloop"))
    if own_project:
        files |= _sources(own_project, Path())
    # A manifest records where the seeds are, so that of a team's project does not move with the home.
    place = home.root if own_project else DBT_PROJECT
    parsed = home.dbt / digest(version("dbt-core"), place, list(files), source_digest(files.values()))
    folder = parsed / "project" if own_project else DBT_PROJECT

    home.dbt.mkdir(parents=True, exist_ok=True)
    with FileLock(home.dbt / "lock"):
        if not (parsed / "manifest.json").exists():
            shutil.rmtree(parsed, ignore_errors=True)
            if own_project:
                # The copy has this release as its package, and keeps dbt from writing to the team's folder.
                for name, source in files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, folder / name)
                _parse(home, folder, parsed)
            elif not all(compiled.restore(parsed.name, parsed / file) for file in PARSED_FILES):
                _parse(home, folder, parsed)
                for file in PARSED_FILES:
                    compiled.keep(parsed.name, parsed / file)
    return folder, parsed


def _parse(home: Home, folder: Path, parsed: Path) -> None:
    with home.scratch() as scratch:
        outcome = invoke(["parse"], folder, dbt_vars(Settings(), NO_INPUT), scratch)
        if outcome.exception:
            raise UserError(f"dbt cannot read the project: {outcome.exception}")
        for file in PARSED_FILES:
            move_into_place(scratch / file, parsed / file)


def _sources(project: Path, within: Path) -> dict[Path, Path]:
    """A project's files, by the place that each has in the copy."""
    names = sorted(path.relative_to(project) for path in project.rglob("*") if path.suffix in SOURCE_SUFFIXES)
    return {
        within / name: project / name
        for name in names
        if not any(map(name.is_relative_to, NOT_SOURCES)) and not any(part.startswith(".") for part in name.parts)
    }
