"""A home's tables, as the library's functions take them."""

from datetime import date
from pathlib import Path

from learnloop.assets import steps_by_area
from learnloop.features.project import Project
from learnloop.home import Home
from learnloop.pipeline.catalogue import Catalogue
from learnloop.steps import Inputs
from learnloop.store import open_last_run
from learnloop_ml.core.report import Tables


def open_tables(root: Path | str | None = None) -> tuple[Tables, date]:
    """The last run's feature tables and outputs, as lazy frames by name, and its as-of day."""
    home = Home(root)
    store, snapshot = open_last_run(home)
    grains = Catalogue(Project(home), steps_by_area()).grains
    return Inputs(store, snapshot, home.settings(), grains, optional=grains), snapshot.as_of
