"""The dbt project's models, as its parsed manifest describes them."""

import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

from learnloop.dbt.extension import OWN_AREA, meta, refuse_unsupported
from learnloop.dbt.parsing import parse
from learnloop.home import Home
from learnloop.settings import Settings


def area_of(node: Mapping[str, Any]) -> str:
    """A model in `marts/AREA` belongs to that area, and a team's models make up one of their own."""
    if node["package_name"] != "learnloop":
        return OWN_AREA
    folders = node["fqn"][1:-1]
    return str(folders[1]) if folders[:1] == ["marts"] and folders[1:2] not in ([], ["core"]) else "features"


class Project:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.folder, self.parsed = parse(home, settings.dbt_project)
        self.manifest: dict[str, Any] = json.loads((self.parsed / "manifest.json").read_bytes())
        refuse_unsupported(self.manifest, self.grains, settings.intake.own)

    @cached_property
    def models(self) -> dict[str, dict[str, Any]]:
        """Models and seeds, by name."""
        nodes = self.manifest["nodes"].values()
        return {node["name"]: node for node in nodes if node["resource_type"] in ("model", "seed")}

    @cached_property
    def tests(self) -> list[dict[str, Any]]:
        return [node for node in self.manifest["nodes"].values() if node["resource_type"] == "test"]

    @cached_property
    def grains(self) -> dict[str, list[str]]:
        """Each published model's key, as its `grain` test states it."""
        return {
            test["attached_node"].rpartition(".")[2]: test["test_metadata"]["kwargs"]["columns"]
            for test in self.tests
            if test.get("test_metadata", {}).get("name") == "grain" and test["attached_node"]
        }

    def meta(self, model: str) -> Mapping[str, Any]:
        return meta(self.models[model])

    def is_published(self, model: str) -> bool:
        """Views and seeds are made again in each dbt call that reads them."""
        return bool(self.models[model]["config"]["materialized"] == "table")

    def is_output(self, model: str) -> bool:
        return "output_needs" in self.meta(model) or bool(self.meta(model).get("output"))

    def is_by_cohort(self, model: str) -> bool:
        return "cohort" in self.models[model]["tags"]

    def relation(self, model: str) -> str:
        """Its name in SQL."""
        return '"{schema}"."{alias}"'.format_map(self.models[model])

    def descriptions(self, model: str) -> dict[str, str]:
        """What each column means."""
        return {name: column["description"] for name, column in self.models[model]["columns"].items()}

    def parents(self, model: str) -> list[str]:
        return self._parents(model, ("model.", "seed."))

    def sources(self, model: str) -> list[str]:
        """The raw tables that it reads."""
        return self._parents(model, ("source.",))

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

    def fresh_manifest(self) -> Any:
        """dbt writes compiled SQL into the manifest that it is given, so each call needs its own."""
        from dbt.contracts.graph.manifest import Manifest

        manifest = Manifest.from_msgpack((self.parsed / "partial_parse.msgpack").read_bytes())
        manifest.build_flat_graph()
        return manifest

    def _parents(self, model: str, kinds: tuple[str, ...]) -> list[str]:
        nodes = self.models[model]["depends_on"].get("nodes", [])
        return sorted(node.rpartition(".")[2] for node in nodes if node.startswith(kinds))
