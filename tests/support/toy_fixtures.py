"""A home of three learners, and runs of made-up steps on it."""

from datetime import date

import polars as pl
import pytest

from learnloop import areas

LEARNERS = ["ann-4711", "bob-4712", "cem-4713"]


@pytest.fixture
def toy_home(new_home, tmp_path):
    home = new_home(tmp_path / "home")
    (data := tmp_path / "data").mkdir()
    days = [date(2025, 1, 6), date(2025, 2, 3), date(2025, 3, 3)]
    pl.DataFrame({"learner_id": LEARNERS, "started_at": days}).write_parquet(data / "sessions.parquet")
    home.remember(data)
    return home


@pytest.fixture
def run_steps(toy_home, monkeypatch):
    """Run these steps in place of all areas, and return the statuses by name."""
    from learnloop.defs.run import run_pipeline
    from learnloop.steps import Area

    def run(steps, **options):
        # A name of its own brings none of the real areas' dbt models.
        monkeypatch.setattr(areas, "load_areas", lambda: {"toys": Area("Toys", 0, steps)})
        return {status.name: status for status in run_pipeline(toy_home, areas=["toys"], **options)}

    return run
