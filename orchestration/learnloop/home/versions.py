"""One version per asset, from its own code, the settings that it reads and its parents' versions."""

from collections.abc import Callable, Mapping
from typing import Literal

from pydantic import BaseModel

from learnloop.home import Home
from learnloop.home.manifest import InputManifest
from learnloop.home.models import served_version
from learnloop.util.digests import digest


class Node(BaseModel):
    """What an asset's version is made from."""

    kind: Literal["raw", "table", "model"] = "table"
    code: str = ""
    """Dagster's code version."""
    settings: str = ""
    """A hash of the values of the settings that it reads."""
    checks: str = ""
    """A hash of its tests. A new test needs a new build, but leaves the definition as it is."""
    parents: list[str] = []
    optional_parents: list[str] = []
    is_by_cohort: bool = False


class Versions:
    """The versions that the assets should have, given the input, the code, the settings and the models that serve."""

    def __init__(
        self, home: Home, manifest: InputManifest, nodes: Mapping[str, Node], is_ready: Callable[[str], bool]
    ) -> None:
        self._home, self._manifest, self.nodes, self._is_ready = home, manifest, nodes, is_ready
        self._definitions: dict[str, str] = {}
        self._inputs: dict[str, str] = {}

    def definition(self, name: str) -> str:
        """The version without the data: what the asset means. A champion serves for as long as this stays the same."""
        if name not in self._definitions:
            node = self.nodes[name]
            # How files are read changes which rows there are, not what they mean.
            code = "" if node.kind == "raw" else node.code
            parents = [self.definition(parent) for parent in [*node.parents, *node.optional_parents]]
            self._definitions[name] = digest(code, node.settings, parents)
        return self._definitions[name]

    def inputs(self, name: str) -> str:
        """The version of all that a table is built from, or that a model would be trained on."""
        if name not in self._inputs:
            node = self.nodes[name]
            parents = [self.data(parent) for parent in node.parents]
            parents += [self.data(parent) for parent in node.optional_parents if self._is_ready(parent)]
            facts = [self._manifest.as_of, self._manifest.supplied_columns]
            self._inputs[name] = digest(node.code, node.settings, node.checks, parents, facts)
        return self._inputs[name]

    def data(self, name: str) -> str:
        """Dagster's data version."""
        kind = self.nodes[name].kind
        if kind == "raw":
            return self._manifest.versions.get(name.removeprefix("raw."), "")
        if kind == "model":
            return digest(self.inputs(name), served_version(self._home, name))
        return self.inputs(name)

    def of_step(self, name: str) -> str:
        """A step that makes many assets, such as intake, goes by the input alone."""
        return self.data(name) if name in self.nodes else digest(self._manifest.as_of, self._manifest.fingerprint)
