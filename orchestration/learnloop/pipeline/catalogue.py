"""The dbt models and the steps of every area, and what each of them reads."""

from collections.abc import Mapping, Sequence

from learnloop.features.project import Project
from learnloop.pipeline.training import Trainer
from learnloop.pipeline.workspace import Workspace
from learnloop.steps import Fit, Inputs, Step


class Catalogue:
    def __init__(self, project: Project, steps: Mapping[str, Sequence[Fit | Step]]) -> None:
        self.project = project
        self.steps = {step.name: step for listed in steps.values() for step in listed}
        self.grains: dict[str, Sequence[str]] = dict(project.grains)
        self.areas = {model: project.area(model) for model in project.models}
        """The area of every table, model and step."""
        for area, listed in steps.items():
            for step in listed:
                made = {table.name: table.grain for table in step.writes} if isinstance(step, Step) else {step.name: ()}
                self.grains |= made
                self.areas |= dict.fromkeys([step.name, *made], area)

    def reads(self, step: Fit | Step) -> dict[str, Sequence[str]]:
        return {name: self.grains[name] for name in [*step.reads, *step.optional_reads]}

    def fits_read_by(self, step: Fit | Step) -> list[Fit]:
        return [fit for name in self.reads(step) if isinstance(fit := self.steps.get(name), Fit)]

    def inputs(self, step: Fit | Step, workspace: Workspace, cohorts: Sequence[str] | None = None) -> Inputs:
        return Inputs(*workspace.open(), self.reads(step), cohorts, step.optional_reads, workspace.by_clock)

    def trainer(self, fit: Fit, workspace: Workspace) -> Trainer:
        areas = {self.areas[name] for name in [fit.name, *self.reads(fit)]}
        return Trainer(fit, self.inputs(fit, workspace), areas, self.project.version)
