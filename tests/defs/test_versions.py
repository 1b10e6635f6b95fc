"""Which changes rebuild what, and which retire a champion."""

import shutil
from datetime import date

import dagster as dg
import pytest

from learnloop.areas import load_areas
from learnloop.dbt import parsing
from learnloop.dbt.project import Project
from learnloop.dbt.variables import NO_INPUT
from learnloop.defs.catalogue import Catalogue
from learnloop.defs.code_versions import code_version
from learnloop.defs.instance import open_instance
from learnloop.home.store import Store
from learnloop.settings import Settings
from learnloop.steps import Fit
from tests.support.toys import SCORES, constant_fit, everyone, step


@pytest.fixture(scope="module")
def home(new_home, tmp_path_factory):
    return new_home(tmp_path_factory.mktemp("versions"))


def versions(home, *overrides):
    """Each asset's data version, and each fit's definition."""
    settings = home.settings(overrides)
    catalogue = Catalogue(Project(home, settings), load_areas())
    found = Store(home, NO_INPUT, catalogue.nodes(settings)).versions
    fits = [name for name, each in catalogue.steps.items() if isinstance(each, Fit)]
    return {name: found.data(name) for name in found.nodes}, {name: found.definition(name) for name in fits}


def changed(before, after):
    return [{name for name in old if old[name] != new[name]} for old, new in zip(before, after, strict=True)]


def test_a_setting_rebuilds_what_reads_it_and_retires_only_the_champions_that_learnt_from_it(home):
    before = versions(home)
    rebuilt, retired = changed(before, versions(home, "retention.discount_rate=0.2"))
    assert "subscriber_value" in rebuilt and not rebuilt & {"spells", "retention_snapshots", "recommendations"}
    assert retired == set()
    rebuilt, retired = changed(before, versions(home, "habits.history_days=400"))
    assert "daily_offers" in rebuilt and "learner_days" not in rebuilt
    assert "habit_model" in retired and not retired & {"recommender", "reengagement_model"}
    rebuilt, retired = changed(before, versions(home, "habits.study_min_age=5"))
    assert "trial_usage_by_plan" in rebuilt and retired == set()
    rebuilt, retired = changed(before, versions(home, "features.grace_days=7"))
    assert "spells" in rebuilt and "retention_model" in retired
    assert changed(before, versions(home, "operations.runs_at_once=1")) == [set(), set()]


def test_a_description_rebuilds_nothing_and_sql_rebuilds_what_follows_it(home, tmp_path, monkeypatch):
    before = versions(home)
    folder = shutil.copytree(parsing.DBT_PROJECT, tmp_path / "dbt_project")
    monkeypatch.setattr(parsing, "DBT_PROJECT", folder)
    for described in folder.glob("models/**/*.yml"):
        described.write_text(described.read_text().replace("One row per", "A row for each"))
    edited = next(folder.glob("models/**/content_days.sql"))
    edited.write_text(edited.read_text() + " limit 5")

    rebuilt, retired = changed(before, versions(home))
    assert {"content_days", "recommendations"} <= rebuilt
    assert not rebuilt & {"learners", "interactions", "learner_days", "spells", "retention_curves"}
    assert "recommender" in retired and not retired & {"retention_model", "habit_model", "reengagement_model"}


def test_a_cohort_model_that_declares_that_it_ignores_the_day_does(home):
    catalogue = Catalogue(Project(home, home.settings()), {})
    for model in filter(catalogue.project.is_by_cohort, catalogue.project.models):
        if catalogue.project.meta(model)["depends_on_day"] == "never":
            assert not catalogue.model_versions.settings_read(model, ["as_of"]), model
    assert catalogue.model_versions.settings_read("learner_days", ["as_of"])


def test_a_steps_code_version_follows_what_it_calls():
    def scaled(factor):
        return lambda inputs: everyone(inputs, factor)

    assert code_version(scaled(0.1)) == code_version(scaled(0.1)) != code_version(scaled(0.2))


def test_a_step_cannot_read_a_setting_that_it_did_not_declare():
    declared = Settings().only(["seed", "features.grace_days", "churn"])
    assert (declared.seed, declared.features.grace_days, declared.churn) == (0, 14, Settings().churn)
    with pytest.raises(AttributeError):
        declared.features.min_age  # noqa: B018


def test_every_setting_that_a_step_declares_exists():
    for each in (each for area in load_areas().values() for each in area.steps):
        assert all(Settings().values([pattern]) for pattern in each.settings), each.name


def test_an_unchanged_step_is_not_run_again_and_dagster_has_its_versions(run_steps, toy_home):
    calls = []
    counted = step("counted", lambda inputs: calls.append(inputs.as_of) or everyone(inputs))
    steps, days = [constant_fit(0.4), SCORES, counted], [date(2025, 3, 4), date(2025, 3, 4), date(2025, 3, 5)]
    for day in days:
        run_steps(steps, as_of=day, retrain=False)
    assert calls == [days[0], days[2]]
    with open_instance(toy_home) as instance:
        for name in ("learners", "toy", "chances"):
            records = instance.fetch_materializations(dg.AssetKey(name), limit=3, ascending=True).records
            tags = [record.asset_materialization.tags for record in records]
            first, again, next_day = (each["dagster/data_version"] for each in tags)
            assert first == again != next_day
            assert len({each["dagster/code_version"] for each in tags}) == 1
