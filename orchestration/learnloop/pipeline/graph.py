"""All assets of a home."""

from collections.abc import Sequence

import dagster as dg

from learnloop.assets import steps_by_area
from learnloop.features.project import Project
from learnloop.home import Home
from learnloop.pipeline.dbt_models import dbt_layers
from learnloop.pipeline.fits import fit_asset
from learnloop.pipeline.raw import raw_tables
from learnloop.pipeline.tables import step_asset
from learnloop.steps import Fit, Step


def all_assets(home: Home) -> list[dg.AssetsDefinition]:
    project, areas = Project(home), steps_by_area()
    grains: dict[str, Sequence[str]] = dict(project.grains)
    for step in (step for steps in areas.values() for step in steps):
        grains |= {table.name: table.grain for table in step.writes} if isinstance(step, Step) else {step.name: ()}

    assets = [raw_tables, *dbt_layers(project)]
    for area, steps in areas.items():
        for step in steps:
            reads = {name: grains[name] for name in [*step.reads, *step.optional_reads]}
            assets.append(fit_asset(step, area, reads) if isinstance(step, Fit) else step_asset(step, area, reads))
    return assets
