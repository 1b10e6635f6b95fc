"""What a team's own dbt project may hold."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from learnloop.util.errors import UserError

OWN_AREA = "own"
OWN_SOURCE = "own"
# Every build starts from an empty database, so nothing that keeps state between builds can work.
MATERIALISATIONS = ("table", "view", "ephemeral", "seed")
FEATURE_GRAIN = ["learner_id", "day"]


def meta(node: Mapping[str, Any]) -> Mapping[str, Any]:
    declared: Mapping[str, Any] = node["config"]["meta"]
    return declared


def refuse_unsupported(
    manifest: Mapping[str, Any], grains: Mapping[str, list[str]], own_tables: Collection[str]
) -> None:
    """Stop at a model that would publish nothing, or could see past the as-of day."""
    nodes = [node for node in manifest["nodes"].values() if node["resource_type"] in ("model", "seed", "snapshot")]
    if repeated := [name for name, count in Counter(node["name"] for node in nodes).items() if count > 1]:
        raise UserError(f"learnloop has a dbt model {repeated[0]} already, so give yours another name.")
    for node in nodes:
        sources = [
            manifest["sources"][name] for name in node["depends_on"].get("nodes", []) if name in manifest["sources"]
        ]
        fault = _fault(node, grains.get(node["name"]))
        if node["package_name"] != "learnloop":
            fault = fault or _source_fault(sources, own_tables)
        if fault:
            raise UserError(f"The dbt model {node['name']} {fault}.")


def _fault(node: Mapping[str, Any], grain: list[str] | None) -> str | None:
    materialisation = node["config"]["materialized"]
    if materialisation not in MATERIALISATIONS:
        return f"is materialised as {materialisation}, which learnloop does not support, so make it a table or a view"
    is_marked = meta(node).get("output") or meta(node).get("risk_features")
    if is_marked and not (materialisation == "table" and grain):
        return "is marked as an output or as risk features, so it must be a table with a learnloop.grain test"
    if meta(node).get("risk_features") and grain != FEATURE_GRAIN:
        return "is marked as risk features, so its grain must be [learner_id, day]"
    if meta(node).get("output") and "cohort" in node["tags"]:
        return "is marked as an output, which is one file, so it cannot have the tag cohort"
    return None


def _source_fault(sources: list[Mapping[str, Any]], own_tables: Collection[str]) -> str | None:
    for source in sources:
        name = source["name"]
        if source["source_name"] != OWN_SOURCE:
            return (
                f"reads the source {source['source_name']}.{name}, which is not cut at the as-of day, "
                f"so ref a staging model or read a table of the source {OWN_SOURCE}"
            )
        if name not in own_tables:
            return f"reads the table {name}, so declare that in the settings as [intake.own.{name}]"
    return None
