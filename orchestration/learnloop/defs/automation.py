"""The jobs, schedules and sensors that keep a home up to date while its server runs."""

import time
from contextlib import suppress
from typing import Any

import dagster as dg
from filelock import Timeout

from learnloop.defs.graph import REPORT, Graph
from learnloop.defs.partitions import COHORT, PARTITION_TAGS, listed_cohorts, range_tags, sync_cohorts
from learnloop.defs.recovery import UNFINISHED, close_killed_commands, remaining_assets
from learnloop.defs.workspace import ROUTE, WHOLE_RUN, Workspace
from learnloop.home import Home
from learnloop.intake.sources.listing import listing, listing_file

# An export that is still being written must not be read.
QUIET_SECONDS = 60


def automation(home: Home, graph: Graph) -> dg.Definitions:
    def whole_job(name: str, description: str, retrain: bool) -> Any:
        return dg.define_asset_job(name, description=description, config=_config(retrain), run_tags=WHOLE_RUN)

    daily = whole_job("daily", "Refresh the features, and score with the champions.", retrain=False)
    weekly = whole_job("weekly", "Refresh the features, train a challenger to each model, and score.", retrain=True)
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
        return dg.RunRequest(run_key, asset_selection=sorted(graph.first))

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
        if listing_file(home).exists() and listing_file(home).read_text() == digest:
            return dg.SkipReason("Neither the files nor the code have changed since the last run.")
        if abs(time.time() - changed_at) < QUIET_SECONDS:
            return dg.SkipReason("The files are still changing.")
        return whole_run(context.instance, retrain=False, run_key=digest)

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
        config = dict[str, Any](run.run_config).get("resources", {}).get("workspace", {}).get("config", {})
        workspace = Workspace(root=str(home.root), overrides=config.get("overrides", []))
        remaining = remaining_assets(instance, run.run_id, graph, workspace) if run.is_failure else set()
        steps = sorted(instance.get_run_step_stats(run.run_id), key=lambda step: step.end_time or 0)
        if (run.job_name == finish.name and not steps) or (not remaining and steps and steps[-1].step_key == "report"):
            return dg.SkipReason("The last run ended with the report, or could not start.")
        tags = {key: run.tags[key] for key in (*PARTITION_TAGS, *WHOLE_RUN) if key in run.tags} if remaining else {}
        return dg.RunRequest(run.run_id, run.run_config, tags, asset_selection=sorted({*remaining, REPORT}))

    operations = settings.operations
    return dg.Definitions(
        jobs=[daily, weekly, cohorts, finish],
        schedules=[schedule(daily, operations.daily_schedule), schedule(weekly, operations.weekly_schedule)],
        sensors=[new_cohorts, finish_runs],
    )


def _config(retrain: bool) -> dict[str, Any]:
    return {"resources": {"workspace": {"config": {"retrain": retrain, "by_clock": True}}}}


def _is_busy(instance: dg.DagsterInstance, home: Home) -> bool:
    with suppress(Timeout), home.lock("run").acquire(timeout=0):
        close_killed_commands(instance)
        runs = instance.get_runs_count(dg.RunsFilter(statuses=[*UNFINISHED, dg.DagsterRunStatus.QUEUED]))
        return bool(runs) or any(backfill.status.value == "REQUESTED" for backfill in instance.get_backfills(limit=10))
    return True
