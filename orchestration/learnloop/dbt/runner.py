"""Calls dbt in this process, which saves its start-up."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from learnloop.util.shipped import DBT_PROJECT

if TYPE_CHECKING:
    from dbt.cli.main import dbtRunnerResult


def invoke(
    arguments: Sequence[str],
    project: Path,
    variables: Mapping[str, Any],
    target: Path,
    database: str = ":memory:",
    manifest: Any = None,
) -> "dbtRunnerResult":
    """`database` names a scratch database in this process, and `target` is the folder for what dbt writes."""
    from dbt.cli.main import dbtRunner

    places = {"project-dir": project, "profiles-dir": DBT_PROJECT, "target-path": target, "log-path": target}
    options = [f"--{option}={path}" for option, path in places.items()]
    options += ["--profile=learnloop", "--target=scratch", "--vars", json.dumps({**variables, "database": database})]
    options += ["--log-level=none", "--log-level-file=none", "--no-send-anonymous-usage-stats"]
    with _without_dbt_options():
        return dbtRunner(manifest).invoke([*arguments, *options])


@contextmanager
def _without_dbt_options() -> Iterator[None]:
    """dbt takes any option from the environment, where one meant for another project, such as DBT_EMPTY, may be set."""
    from dbt.cli.main import build, cli

    options: set[str] = set()
    for option in [*cli.params, *build.params]:
        options.update([option.envvar] if isinstance(option.envvar, str) else option.envvar or ())
    hidden = {name: os.environ.pop(name) for name in options & os.environ.keys()}
    try:
        yield
    finally:
        os.environ.update(hidden)
