"""The dbt project: what it is told, and its parsed manifest."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property
from graphlib import TopologicalSorter
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dbt.cli.main import dbtRunner, dbtRunnerResult
from dbt.contracts.graph.manifest import Manifest
from filelock import FileLock

from learnloop import AREAS
from learnloop.digests import digest, source_digest
from learnloop.home import Home
from learnloop.intake.snapshot import Snapshot
from learnloop.settings import Settings
from learnloop.shipped import DBT_PROJECT

BLANK_SNAPSHOT = Snapshot(as_of=date(2024, 1, 1), fingerprint="", rows={}, supplied_columns=[], last_activity_at=None)


def dbt_vars(settings: Settings, snapshot: Snapshot, cohorts: Sequence[str], database: str) -> dict[str, Any]:
    """The feature settings go by their own names, and an area's as `AREA_NAME`."""
    sections = settings.model_dump(mode="json", include=set(AREAS))
    return {
        **sections.pop("features"),
        **{f"{area}_{name}": value for area, section in sections.items() for name, value in section.items()},
        "timezone": settings.timezone,
        "as_of": str(snapshot.as_of),
        "cohorts": list(cohorts),
        "measures": snapshot.measures,
        "attributes": snapshot.attributes,
        "supplied_columns": snapshot.supplied_columns,
        "has_activity": snapshot.has_activity,
        "has_contracts": bool(snapshot.rows.get("contracts")),
        "database": database,
    }


def area_of(model: Mapping[str, Any]) -> str:
    """A model in `marts/AREA` belongs to that area."""
    _, layer, folder, *_ = model["fqn"]
    return str(folder) if layer == "marts" and folder in AREAS else "features"


def invoke(arguments: Sequence[str], variables: dict[str, Any], target: Path, manifest: Any = None) -> dbtRunnerResult:
    """Call dbt in this process, which saves its start-up."""
    places = {"project-dir": DBT_PROJECT, "profiles-dir": DBT_PROJECT, "target-path": target, "log-path": target}
    paths = [f"--{option}={path}" for option, path in places.items()]
    quiet = ["--log-level", "none", "--log-level-file", "none", "--no-send-anonymous-usage-stats"]
    return dbtRunner(manifest).invoke([*arguments, *paths, *quiet, "--vars", json.dumps(variables)])


class Project:
    """Vars change what a model selects, never what it refers to, so one parse serves every run."""

    def __init__(self, home: Home) -> None:
        sources = source_digest([*DBT_PROJECT.rglob("*.sql"), *DBT_PROJECT.rglob("*.yml")])
        self.version = digest(version("dbt-core"), DBT_PROJECT, sources)
        self._target = home.dbt / self.version
        home.dbt.mkdir(parents=True, exist_ok=True)
        with FileLock(home.dbt / "lock"):
            if not self._target.exists():
                with home.scratch() as scratch:
                    parsed = invoke(["parse"], dbt_vars(Settings(), BLANK_SNAPSHOT, [], ":memory:"), scratch / "dbt")
                    if parsed.exception:
                        raise parsed.exception
                    (scratch / "dbt").replace(self._target)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        manifest: dict[str, Any] = json.loads((self._target / "manifest.json").read_bytes())
        return manifest

    @cached_property
    def models(self) -> dict[str, dict[str, Any]]:
        return {node["name"]: node for node in self.manifest["nodes"].values() if node["resource_type"] == "model"}

    @cached_property
    def grains(self) -> dict[str, list[str]]:
        """Each published model's key, as its `grain` test states it."""
        return {
            node["attached_node"].rpartition(".")[2]: node["test_metadata"]["kwargs"]["columns"]
            for node in self.manifest["nodes"].values()
            if node.get("test_metadata", {}).get("name") == "grain"
        }

    def is_published(self, model: str) -> bool:
        return bool(self.models[model]["config"]["materialized"] == "table")

    def is_output(self, model: str) -> bool:
        return "output_needs" in self.models[model]["config"]["meta"]

    def parents(self, model: str) -> list[str]:
        nodes = self.models[model]["depends_on"]["nodes"]
        return [node.rpartition(".")[2] for node in nodes if node.startswith("model.")]

    def area(self, model: str) -> str:
        return area_of(self.models[model])

    def with_descendants(self, models: Iterable[str]) -> set[str]:
        found = set(models)
        for model in self.build_order:
            if found.intersection(self.parents(model)):
                found.add(model)
        return found

    @cached_property
    def build_order(self) -> list[str]:
        return list(TopologicalSorter({model: self.parents(model) for model in self.models}).static_order())

    def fresh_manifest(self) -> Manifest:
        """dbt writes compiled SQL into the manifest that it is given, so each call needs its own."""
        manifest: Manifest = Manifest.from_msgpack((self._target / "partial_parse.msgpack").read_bytes())
        manifest.build_flat_graph()
        return manifest
