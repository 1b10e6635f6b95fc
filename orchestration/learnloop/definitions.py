"""The code location that Dagster's web server and daemon load, for the home in LEARNLOOP_HOME."""

import dagster as dg

from learnloop.home import Home
from learnloop.pipeline.graph import all_assets
from learnloop.pipeline.workspace import Workspace


@dg.definitions
def definitions() -> dg.Definitions:
    home = Home()
    return dg.Definitions(
        all_assets(home), resources={"workspace": Workspace(root=str(home.root))}, executor=dg.in_process_executor
    )
