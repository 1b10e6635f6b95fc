"""The code location that Dagster's web server and daemon load, for the home in LEARNLOOP_HOME."""

import os
from collections.abc import Sequence

import dagster as dg

from learnloop.defs.automation import automation
from learnloop.defs.graph import Graph
from learnloop.defs.workspace import Workspace
from learnloop.home import Home
from learnloop.registry.address import ON_CLUSTER
from learnloop.util.start_up import collect_less_garbage


@dg.definitions
def definitions() -> dg.Definitions:
    collect_less_garbage()
    home = Home()
    os.environ.update(home.library_folders())
    graph, executor = Graph(home, home.settings()), dg.in_process_executor
    if os.environ.get(ON_CLUSTER):
        from learnloop.servers.celery import cluster_executor

        executor = cluster_executor(home.settings())
    # The instance keeps every event already, and prunes them. A server's log file would grow for as long as it runs.
    loggers = {"console": dg.colored_console_logger.configured({"log_level": "WARNING"})}

    def define(assets: Sequence[dg.AssetsDefinition]) -> dg.Definitions:
        return dg.Definitions(assets, resources={"workspace": Workspace()}, executor=executor, loggers=loggers)

    return dg.Definitions.merge(define(graph.assets), automation(home, graph, define))
