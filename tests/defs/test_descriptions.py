"""What Dagster shows beside each column and check."""

import polars as pl

from learnloop.defs.graph import Graph
from learnloop.defs.publish import declared_tables


def undescribed(home):
    """Columns that are named after the input's own measures and attributes cannot be declared."""
    graph, found = Graph(home, home.settings()), {}
    for table in declared_tables(graph.catalogue):
        files = [*home.root.glob(f"*/{table.name}.parquet"), *home.features.glob(f"{table.name}/*.parquet")]
        published = [path for path in files if path.is_relative_to(home.features) or path.is_relative_to(home.outputs)]
        for column in pl.read_parquet_schema(published[0]) if published else []:
            if column not in table.descriptions and not column.startswith(("measure_", "attribute_")):
                found.setdefault(table.name, []).append(column)
    for check in (check for asset in graph.assets for check in asset.check_specs if not check.description):
        found.setdefault("checks", []).append(check.name)
    return found


def test_every_published_column_and_every_check_has_a_description(simulated_home):
    assert undescribed(simulated_home) == {}
