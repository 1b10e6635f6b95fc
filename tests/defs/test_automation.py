import os
from datetime import date

import dagster as dg
import polars as pl

from learnloop.definitions import definitions
from learnloop.defs.instance import open_instance
from learnloop.home.status import read_status
from tests.support.toys import SCORES, constant_fit, everyone, step


def test_new_files_a_failure_and_the_schedules_are_handled_without_a_person(run_steps, toy_home, monkeypatch):
    calls, faults = [], []
    fragile = step("fragile", lambda inputs: everyone(inputs, 2 if faults else 0.5))
    tolerant = step(
        "tolerant", lambda inputs: everyone(inputs, float(inputs.today > inputs.as_of)), optional=["fragile"]
    )
    run_steps([constant_fit(0.4, calls=calls), SCORES, fragile, tolerant])
    monkeypatch.setenv("LEARNLOOP_HOME", str(toy_home.root))
    repository = definitions().get_repository_def()

    with open_instance(toy_home) as instance:

        def sense(name):
            context = dg.build_sensor_context(instance, repository_def=repository)
            return repository.get_sensor_def(name).evaluate_tick(context).run_requests

        def execute(name, request):
            job = repository.get_job(name)
            return job.execute_in_process(
                request.run_config or None,
                instance,
                asset_selection=request.asset_selection,
                tags={**job.run_tags, **request.tags},
                raise_on_error=False,
            )

        instance.delete_dynamic_partition("cohort", "2025-01")
        assert sense("new_cohorts") == sense("finish_runs") == []
        assert instance.get_dynamic_partitions("cohort") == ["2025-01", "2025-02", "2025-03"]

        # The first cohort loses its only learner, and a new one appears.
        file = toy_home.data() / "sessions.parquet"
        newcomer = pl.DataFrame({"learner_id": ["dee-4714"], "started_at": [date(2025, 4, 1)]})
        pl.concat([pl.read_parquet(file).tail(2), newcomer]).write_parquet(file)
        assert sense("new_cohorts") == []
        os.utime(file, (0, 0))
        faults.append(True)
        (request,) = sense("new_cohorts")
        assert execute("daily", request).get_failed_step_keys() == {"write_fragile"}
        assert "2025-04" in instance.get_materialized_partitions(dg.AssetKey("learner_days"))
        assert len(calls) == 1 and "dee-4714" in pl.read_parquet(toy_home.outputs / "chances.parquet")["learner_id"]

        (request,) = sense("finish_runs")
        assert [key.path[0] for key in request.asset_selection] == ["publish", "report", "tolerant"]
        assert execute("finish", request).success
        assert pl.read_parquet(toy_home.outputs / "tolerant.parquet")["chance"].to_list() == [1, 1, 1]
        assert read_status(toy_home, "report").as_of == date(2025, 4, 2)
        assert sense("new_cohorts") == sense("finish_runs") == []
        assert instance.get_dynamic_partitions("cohort") == ["2025-02", "2025-03", "2025-04"]

        faults.clear()
        context = dg.build_schedule_context(instance, repository_def=repository)
        (request,) = repository.get_schedule_def("weekly").evaluate_tick(context).run_requests
        assert execute("weekly", request).success and len(calls) == 2
