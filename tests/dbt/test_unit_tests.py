from learnloop.features.build import scratch_database
from learnloop.features.project import Project, dbt_vars, invoke
from learnloop.intake.load import load_raw_tables
from learnloop.intake.snapshot import take_snapshot


def test_dbt_unit_tests_pass(business, new_home, tmp_path):
    home = new_home(tmp_path / "home")
    business.write(tmp_path / "data")
    settings, project = home.settings(), Project(home)
    snapshot = take_snapshot(home, settings, load_raw_tables(tmp_path / "data", home, settings), None)

    with scratch_database(home, tmp_path) as (_, database):
        variables = dbt_vars(settings, snapshot, [], database)
        # Unit tests take their columns and types from relations that exist.
        assert invoke(["run", "--empty"], variables, tmp_path / "dbt", project.fresh_manifest()).success
        outcome = invoke(["test", "--select", "test_type:unit"], variables, tmp_path / "dbt", project.fresh_manifest())

    results = outcome.result.results
    assert len(results) == len(project.manifest["unit_tests"]) > 0
    assert "\n".join(f"{result.node.name}: {result.message}" for result in results if result.status != "pass") == ""
