"""Dagster with its daemon, MLflow, the pages and workers, for one home."""

import os
import shutil
from argparse import Namespace
from contextlib import ExitStack
from itertools import count

from filelock import Timeout

from learnloop.home import Home
from learnloop.registry.address import LOOPBACK, ON_CLUSTER, mlflow_port, store_uri
from learnloop.servers.processes import Processes, is_free
from learnloop.settings import Settings
from learnloop.util.errors import UserError
from learnloop.web.access import read_access
from learnloop.web.server import serving_in_background

WORKER = "learnloop.servers.celery"


def open_home(options: Namespace) -> tuple[Home, Settings]:
    home = Home(options.home)
    if options.overrides:
        raise UserError("Schedules and workers read the settings file, so put the setting there instead of in --set.")
    settings = home.settings(config=options.config)
    if options.config:
        home.remember(home.data(), options.config)
    return home, settings


def environment(home: Home, on_cluster: bool) -> dict[str, str]:
    return home.library_folders() | {
        "LEARNLOOP_HOME": str(home.root),
        ON_CLUSTER: "1" if on_cluster else "",
        # These parts of MLflow serve language models, and cost a dozen processes.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }


def serve(home: Home, settings: Settings, port: int | None, workers: int | None = None) -> None:
    """Run the servers until a signal stops them. With `workers`, even none, steps go to Celery."""
    on_cluster = workers is not None
    host, tracking_port = settings.operations.host if on_cluster else LOOPBACK, mlflow_port(home, settings)
    with ExitStack() as stack:
        try:
            stack.enter_context(home.lock("server").acquire(timeout=0.5))
        except Timeout:
            raise UserError(f"A server is running for {home.root} already.") from None
        if not is_free(host, tracking_port):
            raise UserError(
                f"MLflow cannot listen on {host}:{tracking_port}, so free it or set operations.mlflow_port."
            )
        port = port or next(port for port in count(3000) if is_free(host, port))
        if not is_free(host, port):
            raise UserError(f"Dagster cannot listen on {host}:{port}, so name another --port.")

        pages = stack.enter_context(serving_in_background(home, read_access(LOOPBACK)))
        print("Starting Dagster and MLflow", flush=True)
        folder = _prepare(home, settings, on_cluster)
        variables = environment(home, on_cluster) | {"DAGSTER_HOME": folder}
        # Dagster keeps sockets there, whose paths have a limit and which a shared file system may not hold.
        if len(os.fsencode(temporary := home.root / "tmp")) < 85 and not on_cluster:
            shutil.rmtree(temporary, ignore_errors=True)
            temporary.mkdir()
            variables["TMPDIR"] = str(temporary)
        processes = stack.enter_context(Processes(home.logs, variables))
        dagster = ["dev", "-m", "learnloop.definitions", "--log-level", "warning"]
        processes.start("dagster", "dagster", [*dagster, "--host", host, "--port", port])
        mlflow = ["server", "--backend-store-uri", store_uri(home), "--workers", "1", "--no-serve-artifacts"]
        mlflow += ["--default-artifact-root", (home.mlflow / "artifacts").as_uri()]
        mlflow += ["--allowed-hosts", f"{host}:{tracking_port},localhost:*,{LOOPBACK}:*"]
        mlflow += ["--cors-allowed-origins", f"http://{host}:{tracking_port}"]
        mlflow += ["--uvicorn-opts", "--no-access-log"]
        processes.start("mlflow", "mlflow", [*mlflow, "--host", host, "--port", tracking_port])
        names = [f"worker-{number + 1}" for number in range(workers or 0)]
        for name in names:
            processes.start(name, WORKER)
        for served in (port, tracking_port):
            processes.wait_until_serving(host, served)
        print(f"Dagster  http://{host}:{port}\nMLflow   http://{host}:{tracking_port}")
        print(f"Pages    {pages}\nCtrl-C stops them all.", flush=True)
        processes.watch(dict.fromkeys(names, WORKER))


def _prepare(home: Home, settings: Settings, on_cluster: bool) -> str:
    """Make the stores before the servers race to, and hand Dagster the runs that died with the last server."""
    import dagster as dg

    from learnloop.defs.instance import open_instance
    from learnloop.defs.recovery import UNFINISHED
    from learnloop.defs.workspace import ROUTE
    from learnloop.registry.store import create_store
    from learnloop.upkeep.damage import discard_damaged_tables, refuse_damaged_records

    for cron in (settings.operations.daily_schedule, settings.operations.weekly_schedule):
        try:
            dg.ScheduleDefinition(job_name="daily", cron_schedule=cron)
        except dg.DagsterInvalidDefinitionError:
            raise UserError(f'The schedule "{cron}" is not a cron line such as "0 4 * * *".') from None
    refuse_damaged_records(home)
    discard_damaged_tables(home)
    create_store(home)
    with open_instance(home, settings, on_cluster) as instance:
        for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED)):
            if ROUTE not in run.tags:
                instance.report_run_failed(run, "The server stopped during this run.")
        return instance.root_directory
