import shutil
from datetime import date, datetime, timedelta

import polars as pl

from learnloop.dbt import memory, parsing, project, refresh
from learnloop.dbt.refresh import immutable_models
from learnloop.defs.instance import open_instance
from learnloop.home.status import read_status
from tests.support.product import differences, tables
from tests.support.toys import everyone, step

DAY = date(2025, 3, 10)


def logs(late=False):
    """One learner per cohort. All are long gone but those of May, who has paid ahead, and of March 2025."""
    joined = {f"of-{month}": datetime(2024, month, 5, 9) for month in range(1, 7)} | {"new": datetime(2025, 3, 1, 9)}
    events = [(learner, start + timedelta(days)) for learner, start in joined.items() for days in (0, 1, 8)]
    if late:
        # A new day, an event that comes months late, and one that moves a learner into a cohort of their own.
        events += [
            ("new", datetime(2025, 3, 10, 9)),
            ("of-2", datetime(2024, 2, 9, 9)),
            ("of-3", datetime(2023, 12, 1)),
        ]
    ends = {"of-4": date(2024, 5, 5), "of-5": date(2025, 5, 5), "of-6": date(2024, 7, 5)}
    contracts = [
        {"learner_id": learner, "plan": "monthly", "starts_at": joined[learner].date(), "ends_at": end}
        | {"billing_months": 1, "price": 12.0 if late and learner == "of-6" else 10.0}
        for learner, end in ends.items()
    ]
    sessions = pl.DataFrame(events, ["learner_id", "started_at"], orient="row")
    launches = sessions.select("learner_id", content_id=pl.lit("a"), launched_at="started_at")
    return {"sessions": sessions, "launches": launches, "contracts": contracts}


def test_a_later_run_rebuilds_only_touched_cohorts_and_equals_a_build_from_nothing_in_batches(run_tables, monkeypatch):
    home = run_tables(logs(), DAY, ["features"])
    files = {path.stem: path.stat().st_mtime_ns for path in (home.features / "learner_days").iterdir()}

    run_tables(logs(late=True), DAY + timedelta(1), ["features"], home=home)
    now = {path.stem: path.stat().st_mtime_ns for path in (home.features / "learner_days").iterdir()}
    assert {cohort for cohort in now if now[cohort] == files.get(cohort)} == {"2024-01", "2024-04"}

    batches, build = [], refresh.build_features
    monkeypatch.setattr(refresh, "build_features", lambda *given: batches.append(given[4]) or build(*given))
    monkeypatch.setattr(memory, "BYTES_PER_LEARNER", 0.3e9)
    fresh = run_tables(logs(late=True), DAY + timedelta(1), ["features"], ["operations.memory_gb=1"])
    assert [len(batch) for batch in batches if batch] == [3, 3, 1]
    assert differences(tables(home.root), tables(fresh.root)) == []
    with open_instance(home) as instance:
        assert instance.get_dynamic_partitions("cohort") == sorted(now)
    assert "2023-12" in now and "2024-03" not in now
    assert read_status(home, "cohort_features").metrics["cohorts_unchanged"] == 2


def test_an_areas_failed_dbt_test_withholds_that_area_alone(run_steps, toy_home, tmp_path, monkeypatch):
    folder = shutil.copytree(parsing.DBT_PROJECT, tmp_path / "dbt_project")
    monkeypatch.setattr(parsing, "DBT_PROJECT", folder)
    area = folder / "models" / "marts" / "habits"
    cohort_model = (
        "{{ config(tags=['cohort'], meta={'depends_on_day': '%s'}) }}"
        " select learner_id, cohort, %s from {{ ref('int_cohort_learners') }} %s"
    )
    (area / "twice.sql").write_text(cohort_model % ("never", "1 as one", ", range(2)"))
    (area / "dated.sql").write_text(cohort_model % ("always", "{{ as_of() }} as day", ""))
    (area / "titled.sql").write_text(cohort_model % ("never", "title", ", {{ ref('content') }}"))
    (area / "_twice.yml").write_text(
        "models: [{name: twice, data_tests: [{grain: {arguments: {columns: [learner_id]}}}]}]"
    )

    statuses = run_steps(
        [step("needy", everyone, ["learners", "twice"]), step("apart", everyone, ["learners", "visits"])]
    )

    assert "twice" in statuses["cohort_features"].reason
    assert not (toy_home.features / "twice").exists()
    assert (statuses["write_needy"].blocked_by, statuses["write_apart"].state) == ("cohort_features", "ran")
    immutable = immutable_models(project.Project(toy_home, toy_home.settings()))
    assert {"twice", "visits", "learner_days"} <= immutable and not {"dated", "titled"} & immutable
