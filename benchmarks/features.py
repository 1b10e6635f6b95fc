"""Feature tables against DuckDB reading, sorting and writing the launches once.

python -m benchmarks.features DATA      DATA holds Parquet input tables, launches among them
"""

import sys
import tempfile
import time
from pathlib import Path

import duckdb

from benchmarks.harness import best_seconds, measure


def build(data: Path, root: Path) -> None:
    """Print the seconds that the three dbt calls take, with publishing, after dbt has started once."""
    from learnloop.dbt.build import build_features
    from learnloop.dbt.project import Project
    from learnloop.defs.catalogue import Catalogue
    from learnloop.home import Home
    from learnloop.intake.load import load_raw_tables
    from learnloop.intake.survey import write_manifest

    home = Home(root)
    settings, project = home.settings(), Project(home, home.settings())
    write_manifest(home, settings, load_raw_tables(data, home, settings), None)
    store = Catalogue(project, {}).open(home, settings)

    def follows_cohorts(model: str) -> bool:
        return "cohort" in project.models[model]["tags"] or any(map(follows_cohorts, project.parents(model)))

    core = {name for name, node in project.models.items() if node["fqn"][1:3] == ["marts", "core"]}
    for name in reversed(project.build_order):
        core.update(project.parents(name) if name in core else [])
    per_cohort = [name for name in core if "cohort" in project.models[name]["tags"]]
    base = [name for name in core if not follows_cohorts(name)]
    started = time.perf_counter()
    for models in (base, per_cohort, core - {*base, *per_cohort}):
        cohorts = store.cohorts() if models is per_cohort else None
        if failure := build_features(project, store, settings, models, cohorts).failure:
            raise failure
    print(time.perf_counter() - started)


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        launches = duckdb.read_parquet(str(data / "launches.parquet")).order("learner_id, launched_at")
        floor = best_seconds(lambda: launches.write_parquet(f"{folder}/sorted.parquet"))
        cost = measure([sys.executable, "-m", "benchmarks.features", data, Path(folder) / "home"])
    seconds = float(cost.output)
    print(f"DuckDB reads, sorts and writes the launches in {floor:.2f} s")
    print(f"Feature tables take {seconds:.2f} s, {seconds / floor:.1f} times that, within {cost.peak_gb:.1f} GB")


if __name__ == "__main__":
    (build if len(sys.argv) == 3 else main)(*map(Path, sys.argv[1:]))
