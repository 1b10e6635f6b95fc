"""A team's own input tables and dbt project."""

import shutil
from datetime import date, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest

from learnloop.cli.main import main
from learnloop.dbt.extension import refuse_unsupported
from learnloop.dbt.project import Project
from learnloop.defs.graph import Graph
from learnloop.home.status import read_status
from learnloop.settings.loading import load_settings
from learnloop.util.errors import UserError
from learnloop.util.shipped import EXAMPLES
from tests.support.plain_dbt import dbt
from tests.support.toys import everyone, files_with, step

AS_OF = date(2025, 3, 10)
TICKETS = """
[intake.own.tickets]
time = "opened_at"
types = { learner_id = "text", opened_at = "time", topic = "text", closed_at = "time", rating = "integer" }
known_from = { rating = "closed_at" }
"""


def test_a_scaffolded_project_with_a_table_and_a_seed_is_cut_published_and_erased(
    run_steps, toy_home, tmp_path, monkeypatch
):
    project = tmp_path / "team"
    toy_home.default_config.write_text(TICKETS)
    assert main(["extend", str(project), "--home", str(toy_home.root)]) == 0
    sources = project / "models" / "_sources.yml"
    sources.write_text(sources.read_text().replace("tables: []", "tables: [{name: tickets}]"))
    (project / "seeds").mkdir()
    (project / "seeds" / "topics.csv").write_text("topic,team\nbilling,Finance\n")
    (project / "models" / "named.sql").write_text(
        "{{ config(materialized='ephemeral') }} select * from"
        " {{ source('own', 'tickets') }} join {{ ref('topics') }} using (topic)"
    )
    (project / "models" / "tickets_by_team.sql").write_text(
        "{{ config(meta={'output': true}, schema='support') }} select learner_id, team, rating,"
        " {{ learnloop.day_of('closed_at') }} as closed_on"
        " from {{ ref('named') }} semi join {{ ref('active_days') }} using (learner_id)"
    )
    (project / "models" / "_tickets.yml").write_text(
        "models: [{name: tickets_by_team, data_tests: [{learnloop.grain: {arguments: {columns: [learner_id]}}}]}]"
    )
    (toy_home.data() / "tickets.csv").write_text(
        "learner_id,opened_at,topic,closed_at,rating\n"
        "ann-4711,2025-02-01,billing,2025-02-02,5\nbob-4712,2025-03-01,billing,2025-03-20,1\ncem-4713,2025-03-15,billing,,\n"
    )
    written = set(project.rglob("*"))
    # Options meant for another dbt project must not reach ours.
    monkeypatch.setenv("DBT_TARGET", "prod")
    monkeypatch.setenv("DBT_EMPTY", "true")

    def run():
        statuses = run_steps(
            [step("reader", everyone, ["tickets_by_team", "weekly_sign_ups", "learners"])], as_of=AS_OF
        )
        assert {name: each.reason for name, each in statuses.items() if each.state != "ran"} == {}
        return (
            pl.read_parquet(toy_home.outputs / "tickets_by_team.parquet")
            .select("learner_id", "team", "rating", "closed_on")
            .rows()
        )

    assert run() == [("ann-4711", "Finance", 5, date(2025, 2, 2)), ("bob-4712", "Finance", None, None)]
    assert pl.read_parquet(toy_home.outputs / "weekly_sign_ups.parquet")["sign_ups"].sum() == 3
    assert set(project.rglob("*")) == written
    groups = {
        key.path[-1]: group
        for asset in Graph(toy_home, toy_home.settings()).assets
        for key, group in asset.group_names_by_key.items()
    }
    assert (groups["tickets"], groups["topics"], groups["tickets_by_team"]) == ("intake", "own", "own")

    monkeypatch.delenv("DBT_TARGET")
    monkeypatch.delenv("DBT_EMPTY")
    places = {"project": project, "home": toy_home.root, "target": tmp_path / "target"}
    dbt("deps", **places)
    dbt("build", "--select", "+tickets_by_team", "--indirect-selection", "buildable", **places)
    with duckdb.connect(toy_home.dbt / "dev.duckdb") as db:
        assert db.sql("select rating from main_support.tickets_by_team order by learner_id").fetchall() == [
            (5,),
            (None,),
        ]

    (toy_home.data() / "erasures.csv").write_text("learner_id\nann-4711\n")
    assert [row[0] for row in run()] == ["bob-4712"]
    assert files_with("ann-4711", toy_home.root) == []


def test_the_example_gives_the_risk_models_a_signal_that_the_logs_lack(run_tables, new_home, tmp_path):
    """Most of those who miss a deadline withdraw a few weeks later, and nobody else does."""
    rng, count = np.random.default_rng(0), 600
    people = pl.DataFrame(
        {"due": rng.integers(0, 300, count), "misses": rng.random(count) < 0.4, "goes": rng.random(count) < 0.7}
    )
    due_at = AS_OF - pl.duration(days="due")
    people = people.with_columns(
        learner_id=pl.format("s{}", pl.int_range(count)), assessment_id=pl.lit("a"), due_at=due_at
    )
    term = {
        "plan": pl.lit("course"),
        "starts_at": AS_OF - timedelta(400),
        "ends_at": AS_OF + timedelta(200),
        "renews": False,
    }
    tables = {
        "contracts": people.select(
            "learner_id", **term, ended_at=pl.when("misses", "goes").then(due_at + timedelta(25))
        ),
        "deadlines": people.select("learner_id", "assessment_id", "due_at", weight=10),
        "submissions": people.remove("misses").select("learner_id", "assessment_id", submitted_at="due_at", score=70),
    }
    home = new_home(tmp_path / "home")
    example = shutil.copytree(EXAMPLES / "assessments", tmp_path / "example")
    home.default_config.write_text((example / "learnloop.toml").read_text().replace('"."', '"../example"'))

    run_tables(tables, AS_OF, ["churn"], home=home)

    assert read_status(home, "early_exit_model").metrics["auc"] > 0.9
    riskiest = pl.read_parquet(home.outputs / "subscriber_risk.parquet").top_k(5, by="p_leave_30d")
    assert riskiest["reasons"].str.contains("missed").all()


def test_an_incremental_model_is_refused_by_name(new_home, tmp_path):
    home = new_home(tmp_path / "home")
    main(["extend", str(tmp_path / "team"), "--home", str(home.root)])
    (tmp_path / "team" / "models" / "growing.sql").write_text(
        "{{ config(materialized='incremental') }} select 1 as one"
    )
    with pytest.raises(UserError, match="growing is materialised as incremental"):
        Project(home, home.settings())


@pytest.mark.parametrize(
    ("meta", "source", "message"),
    [
        ({}, ("raw", "sessions"), "raw.sessions, which is not cut at the as-of day"),
        ({}, ("own", "unknown"), r"\[intake.own.unknown\]"),
        ({"output": True}, ("own", "tickets"), "learnloop.grain"),
    ],
)
def test_a_model_that_could_see_the_future_or_has_no_grain_is_refused(meta, source, message):
    model = {"name": "mine", "resource_type": "model", "package_name": "team", "tags": []}
    model |= {"config": {"materialized": "table", "meta": meta}, "depends_on": {"nodes": ["source"]}}
    manifest = {"nodes": {"mine": model}, "sources": {"source": {"source_name": source[0], "name": source[1]}}}
    with pytest.raises(UserError, match=message):
        refuse_unsupported(manifest, {}, ["tickets"])


def test_a_table_about_learners_needs_its_time_column(tmp_path):
    (tmp_path / "learnloop.toml").write_text(TICKETS.replace('time = "opened_at"', ""))
    with pytest.raises(UserError, match="it needs time"):
        load_settings(tmp_path / "learnloop.toml")
