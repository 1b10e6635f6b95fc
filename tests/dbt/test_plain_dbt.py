import json
from datetime import date

import duckdb
import polars as pl
from polars.testing import assert_frame_equal

from learnloop.util.shipped import DBT_PROJECT
from learnloop_ml.simulate.business import simulate
from tests.support.plain_dbt import dbt

AS_OF = date(2025, 3, 10)


def test_plain_dbt_builds_tests_and_documents_a_home_and_leaves_its_tables_alone(run_tables, read_table, tmp_path):
    """`dbt build` runs the unit tests too."""
    overrides = ["features.grace_days=2", "timezone=America/Los_Angeles"]
    home = run_tables(simulate(300, AS_OF, days=200).tables, date(2025, 3, 1), ["features"], overrides)
    published = {path: path.stat().st_mtime_ns for path in home.root.rglob("*.parquet")}
    places = {"project": DBT_PROJECT, "home": home.root, "target": tmp_path}

    dbt("build", **places)
    results = json.loads((tmp_path / "run_results.json").read_text())["results"]
    assert sum(result["unique_id"].startswith("unit_test.") for result in results) > 5
    dbt("docs", "generate", **places)

    assert {path: path.stat().st_mtime_ns for path in home.root.rglob("*.parquet")} == published
    assert "model.learnloop.spells" in json.loads((tmp_path / "catalog.json").read_text())["nodes"]
    with duckdb.connect(home.dbt / "dev.duckdb") as db:
        for name in ("spells", "active_days"):
            assert_frame_equal(pl.DataFrame(db.table(name)), read_table(home, name), check_row_order=False)
