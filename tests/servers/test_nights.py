"""A real Dagster server through one accident after another. It is one test, as a server takes a minute to start."""

import os
from dataclasses import dataclass
from datetime import date

import dagster as dg
import polars as pl

from learnloop.defs.instance import open_instance
from learnloop.defs.run import run_pipeline
from learnloop.home import Home
from learnloop.home.runs import read_runs
from learnloop.home.store import open_last_run
from tests.support.nights import notice, webhook, without_notice
from tests.support.product import Server, free_port, serving, wait_for

REPOSITORY = {"repositoryLocationName": "learnloop.definitions", "repositoryName": "__repository__"}
SESSIONS = pl.DataFrame(
    {"learner_id": f"pupil-{month}", "started_at": date(2024, month, day)} for month in range(1, 8) for day in (3, 9)
)


@dataclass
class Night:
    home: Home
    server: Server
    instance: dg.DagsterInstance
    alerts: list[dict]

    def mutate(self, signature, call, **variables):
        answer = self.server.ask(
            f"mutation({signature}) {{ {call} {{ __typename ... on Error {{ message }} }} }}", **variables
        )
        assert "message" not in answer, answer

    def launch(self, job, **config):
        """For all cohorts, as the Launchpad does."""
        tags = {"dagster/asset_partition_range_start": "2024-01", "dagster/asset_partition_range_end": "2024-07"}
        run = {
            "selector": REPOSITORY | {"jobName": job},
            "runConfigData": {"resources": {"workspace": {"config": config}}},
            "executionMetadata": {"tags": [{"key": key, "value": value} for key, value in tags.items()]},
        }
        self.mutate("$run: ExecutionParams!", "launchRun(executionParams: $run)", run=run)
        return self.instance.get_runs(limit=1)[0].run_id

    def backfill(self, parameters):
        self.mutate("$all: LaunchBackfillParams!", "launchPartitionBackfill(backfillParams: $all)", all=parameters)

    def switch_off(self, name):
        (state,) = (each for each in self.instance.all_instigator_state() if each.instigator_name == name)
        self.instance.update_instigator_state(state.with_status(type(state.status).STOPPED))

    def rest(self):
        wait_for("the runs to end", lambda: all(run.is_finished for run in self.instance.get_runs()))

    def told(self, title):
        """Wait for the next alert, which must be the only one and have this title."""
        wait_for(f"the alert that {title}", lambda: self.alerts, 400)
        self.rest()
        assert [alert["title"] for alert in self.alerts] == [f"learnloop: {title}"], self.alerts
        return self.alerts.pop()["message"]

    def failures(self):
        """What Dagster shows for the last run that failed."""
        (run,) = self.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]), limit=1)
        events = self.instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
        return " ".join(event.dagster_event.step_failure_data.error.message for event in events)

    def write(self, name, rows):
        """As a file that has been still for long enough."""
        rows.write_csv(draft := self.home.data().with_name("draft"))
        os.utime(draft, (0, 0))
        draft.replace(self.home.data() / "sessions" / name)


def test_bad_nights_on_a_server(new_home, tmp_path, monkeypatch):
    home = new_home(tmp_path / "home")
    settings = f"[operations]\nmlflow_port = {free_port()}\nstale_after_days = 9999\ndaily_schedule = '* * * * *'\n"
    home.default_config.write_text(settings)
    (tmp_path / "data" / "sessions").mkdir(parents=True)
    SESSIONS.write_csv(tmp_path / "data" / "sessions" / "2024.csv")
    home.remember(tmp_path / "data")
    run_pipeline(home)

    with webhook() as hook:
        monkeypatch.setenv("LEARNLOOP_ALERT_URLS", hook.address)
        with serving(home.root, "ui") as server, open_instance(home) as instance:
            night = Night(home, server, instance, hook.alerts)
            the_clock_starts_a_run(night)
            a_bad_file_is_named_and_deleting_it_recovers(night)
            a_failed_backfill_keeps_the_report(night)
            a_wrong_override_is_named(night)
            terminate_keeps_the_report(night)
            materialize_all_is_one_green_run(night)
            a_skipped_table_has_no_passed_check(night)

            home.default_config.write_text(f"{settings}overdue_after_hours = 0.0001")
            assert "overdue" in night.told("a run is overdue")


def the_clock_starts_a_run(night):
    scheduled = dg.RunsFilter(tags={"dagster/schedule_name": "daily"})
    (run, *_) = wait_for("the schedule", lambda: night.instance.get_runs(scheduled))
    night.switch_off("daily")
    night.rest()
    assert night.instance.get_run_by_id(run.run_id).is_success
    assert (read_runs(night.home).last.lock, read_runs(night.home).last.state) == ("server", "good")


def a_bad_file_is_named_and_deleting_it_recovers(night):
    report = night.home.report.read_text()
    night.write("other.csv", pl.DataFrame({"user": ["pupil-9"], "when": ["2024-07-10"]}))
    alert = night.told("a run failed")
    for text in (night.failures(), alert, notice(night.home)):
        assert "sessions/other.csv" in text and "has no column" in text and "pupil-" not in text
    assert without_notice(night.home) == report

    (night.home.data() / "sessions" / "other.csv").unlink()
    night.told("recovered")
    assert notice(night.home) == ""
    night.switch_off("new_cohorts")


def a_failed_backfill_keeps_the_report(night):
    report = night.home.report.read_text()
    # The spells that this table reads were built with another grace period.
    backfill = {
        "assetSelection": [{"path": ["renewal_decisions"]}],
        "partitionNames": ["2024-01", "2024-02"],
        "runConfigData": {"resources": {"workspace": {"config": {"overrides": ["features.grace_days=7"]}}}},
    }
    night.backfill(backfill)
    assert "Feature tables per cohort" in night.told("a run failed")
    assert without_notice(night.home) == report and "A step failed" in notice(night.home)
    assert open_last_run(night.home).files("learner_days")


def a_wrong_override_is_named(night):
    night.launch("daily", overrides=["features.grace_day=7"])
    for text in (night.told("a run failed"), night.failures(), notice(night.home)):
        assert "There is no setting features.grace_day; the nearest is features.grace_days" in text


def terminate_keeps_the_report(night):
    report = without_notice(night.home)
    night.write("late.csv", pl.DataFrame({"learner_id": ["pupil-7"], "started_at": ["2024-07-20"]}))
    run_id = night.launch("daily")

    def has_begun():
        return any(step.step_key == "shared_features" for step in night.instance.get_run_step_stats(run_id))

    wait_for("shared_features", has_begun, every=0.05)
    night.mutate("$id: String!", "terminateRun(runId: $id)", id=run_id)
    night.told("a run failed")
    assert night.instance.get_run_by_id(run_id).status == dg.DagsterRunStatus.CANCELED
    assert without_notice(night.home) == report and "as of 2024-07-10" in notice(night.home)


def materialize_all_is_one_green_run(night):
    night.write("later.csv", pl.DataFrame({"learner_id": ["pupil-8"], "started_at": ["2024-08-01"]}))
    backfill = {
        "selector": {"partitionSetName": "daily_partition_set", "repositorySelector": REPOSITORY},
        "partitionNames": night.instance.get_dynamic_partitions("cohort"),
    }
    night.backfill(backfill)
    assert "as of 2024-08-02" in night.told("recovered")
    runs = night.server.finished(night.instance.get_backfills(limit=1)[0].backfill_id)
    assert [(run["jobName"], run["status"]) for run in runs] == [("daily", "SUCCESS")]
    assert notice(night.home) == "" and "2024-08" in night.instance.get_dynamic_partitions("cohort")


def a_skipped_table_has_no_passed_check(night):
    """The data has no contracts."""
    (run,) = night.instance.get_runs(dg.RunsFilter(job_name="daily"), limit=1)
    events = night.instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    checks = [event.dagster_event.event_specific_data for event in events]
    for table in ("subscriber_ledger", "retention_model", "subscriber_risk"):
        own = [check for check in checks if check.asset_key == dg.AssetKey(table)]
        assert own and all(not check.passed and check.description.startswith("Skipped: ") for check in own), table
