"""A home's tables, as the library's functions take them."""

from datetime import date
from pathlib import Path

from learnloop.areas import load_areas
from learnloop.dbt.project import Project
from learnloop.defs.catalogue import Catalogue
from learnloop.home import Home
from learnloop.home.store import open_last_run
from learnloop.steps import Inputs
from learnloop_ml.core.fit_result import Tables


def open_tables(root: Path | str | None = None) -> tuple[Tables, date]:
    """The last run's feature tables and outputs, as lazy frames by name, and its as-of day."""
    home = Home(root)
    store, settings = open_last_run(home), home.settings()
    grains = Catalogue(Project(home, settings), load_areas()).grains
    return Inputs(store, settings, grains, optional=grains), store.manifest.as_of
