"""The jobs, schedules and sensors that keep a home up to date while its server runs."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import dagster as dg
from filelock import Timeout

from learnloop.defs.graph import Graph
from learnloop.defs.partitions import COHORT, listed_cohorts, range_tags, sync_cohorts
from learnloop.defs.recovery import FINDS_COHORTS, UNFINISHED, close_killed_commands, follow_up
from learnloop.defs.workspace import ROUTE, WHOLE_RUN
from learnloop.home import Home
from learnloop.home.runs import end_run
from learnloop.intake.sources.listing import listing, listing_file
from learnloop.monitoring.alerts import send_alerts
from learnloop.report.keeping import post_notice

# An export that is still being written must not be read.
QUIET_SECONDS = 60


def automation(
    home: Home, graph: Graph, define: Callable[[Sequence[dg.AssetsDefinition]], dg.Definitions]
) -> dg.Definitions:
    """`define` gives assets their resources, executor and loggers."""
    # A job is backfilled in as many runs as its assets ask for, and each would read the input. So these jobs have
    # copies of the assets that ask for one.
    one_run = dg.BackfillPolicy.single_run()
    assets = [each.with_attributes(backfill_policy=one_run) if each.partitions_def else each for each in graph.assets]

    def whole_job(name: str, description: str, retrain: bool) -> Any:
        # A backfill passes on a job's `tags`, and not its `run_tags`.
        return dg.define_asset_job(name, description=description, config=_config(retrain), tags=WHOLE_RUN)

    whole_jobs = [
        whole_job("daily", "Refresh the features, and score with the champions.", retrain=False),
        whole_job("weekly", "Refresh the features, train a challenger to each model, and score.", retrain=True),
    ]
    whole = dg.Definitions.merge(define(assets), dg.Definitions(jobs=whole_jobs))
    daily, weekly = whole.resolve_job_def("daily"), whole.resolve_job_def("weekly")
    cohorts = dg.define_asset_job("cohorts", [graph.cohorts], description="Build feature tables for some cohorts.")
    finish = dg.define_asset_job("finish", description="What can still be made after a failure, then the report.")
    settings = home.settings()

    def whole_run(
        instance: dg.DagsterInstance, retrain: bool, run_key: str | None = None
    ) -> dg.RunRequest | dg.SkipReason:
        if home.record().data is None:
            return dg.SkipReason("The home has no data yet.")
        # A job's own configuration reaches only the runs of a single partition.
        if known := instance.get_dynamic_partitions(COHORT):
            return dg.RunRequest(run_key, _config(retrain), tags=range_tags(known))
        return dg.RunRequest(run_key, tags=FINDS_COHORTS, asset_selection=sorted(graph.first))

    def schedule(job: Any, cron: str) -> dg.ScheduleDefinition:
        return dg.ScheduleDefinition(
            name=job.name,
            job=job,
            description=job.description,
            cron_schedule=cron,
            execution_timezone=settings.timezone,
            execution_fn=lambda context: whole_run(context.instance, retrain=job is weekly),
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )

    @dg.sensor(job=daily, minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
    def new_cohorts(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Adds the cohorts that Dagster lacks, and runs `daily` to find more when DATA or the code changes."""
        if (data := home.record().data) is None or _is_busy(context.instance, home):
            return dg.SkipReason("The home has no data yet, or a run is going.")
        if found := listed_cohorts(home):
            sync_cohorts(context.instance, found)
        digest, changed_at = listing(data, home, graph.catalogue.version)
        last_read = listing_file(home)
        if last_read.exists() and last_read.read_text(errors="replace") == digest:
            return dg.SkipReason("Neither the files nor the code have changed since the last run.")
        if abs(time.time() - changed_at) < QUIET_SECONDS:
            return dg.SkipReason("The files are still changing.")
        # Dagster starts one run for a key, and the files return to an earlier state when a bad one is deleted.
        last_read_at = last_read.stat().st_mtime_ns if last_read.exists() else 0
        return whole_run(context.instance, retrain=False, run_key=f"{digest}-{last_read_at}")

    @dg.sensor(job=finish, minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
    def finish_runs(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Makes what a failure held back but did not prevent, and writes the report after any run that did not."""
        instance = context.instance
        if _is_busy(instance, home):
            return dg.SkipReason("A run or a backfill is going.")
        run = next(iter(instance.get_runs(limit=1)), None)
        if run is None or ROUTE in run.tags or context.cursor == run.run_id:
            return dg.SkipReason("Nothing is left to do.")
        if run.tags.get("dagster/will_retry") == "true":
            return dg.SkipReason("The last run is about to be retried.")
        context.update_cursor(run.run_id)
        if request := follow_up(instance, run, graph, home):
            return request
        end_run(home)
        return dg.SkipReason("The last run ended with the report, or could not start.")

    @dg.sensor(minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
    def alerts() -> dg.SkipReason:
        """Tells the operator of a failed, stopped or overdue run and of recovery, and dates the report's notice."""
        warnings = send_alerts(home)
        post_notice(home)
        if warnings:
            raise dg.Failure(" ".join(warnings))
        return dg.SkipReason("There is nothing more to tell.")

    operations = settings.operations
    return dg.Definitions(
        jobs=[daily, weekly, cohorts, finish],
        schedules=[schedule(daily, operations.daily_schedule), schedule(weekly, operations.weekly_schedule)],
        sensors=[new_cohorts, finish_runs, alerts],
    )


def _config(retrain: bool) -> dict[str, Any]:
    return {"resources": {"workspace": {"config": {"retrain": retrain, "by_clock": True}}}}


def _is_busy(instance: dg.DagsterInstance, home: Home) -> bool:
    with suppress(Timeout), home.lock("run").acquire(timeout=0):
        close_killed_commands(instance, home)
        runs = instance.get_runs_count(dg.RunsFilter(statuses=[*UNFINISHED, dg.DagsterRunStatus.QUEUED]))
        return bool(runs) or any(backfill.status.value == "REQUESTED" for backfill in instance.get_backfills(limit=10))
    return True
