"""The dbt models and the steps of every area: what each of them reads, and its version."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from learnloop.dbt.extension import OWN_AREA
from learnloop.dbt.project import Project
from learnloop.dbt.variables import dbt_vars, setting_vars
from learnloop.dbt.versions import ModelVersions
from learnloop.defs.code_versions import code_version
from learnloop.defs.own_features import OWN_FEATURES, own_features_step
from learnloop.home import Home
from learnloop.home.manifest import read_manifest
from learnloop.home.store import Store
from learnloop.home.versions import Node
from learnloop.intake.code import intake_code_version
from learnloop.settings import Settings
from learnloop.steps import Area, Fit, Inputs, Step
from learnloop.util.digests import digest
from learnloop.util.errors import UserError
from learnloop.util.files import write_if_changed

ALWAYS_READ = ("seed", "timezone")


class Catalogue:
    def __init__(self, project: Project, areas: Mapping[str, Area]) -> None:
        self.project = project
        self.steps: dict[str, Fit | Step] = {}
        self.grains: dict[str, Sequence[str]] = dict(project.grains)
        self.areas = {model: project.area(model) for model in project.models}
        """The area of every table, model and step."""
        self._nodes: dict[str, dict[str, Node]] = {}

        marked = [model for model in project.models if project.meta(model).get("risk_features")]
        if marked:
            self._add(own_features_step(sorted(marked)), OWN_AREA)
        for name, area in areas.items():
            for step in area.steps:
                own = [OWN_FEATURES] if marked and step.takes_own_features else []
                self._add(replace(step, reads=[*step.reads, *own]), name)

    def _add(self, step: Fit | Step, area: str) -> None:
        made = {table.name: table.grain for table in step.writes} if isinstance(step, Step) else {step.name: ()}
        if taken := {step.name, *made} & self.project.models.keys():
            raise UserError(f"learnloop has an asset {min(taken)} already, so give your dbt model another name.")
        self.steps[step.name] = step
        self.grains |= made
        self.areas |= dict.fromkeys([step.name, *made], area)

    def reads(self, step: Fit | Step) -> dict[str, Sequence[str]]:
        return {name: self.grains[name] for name in [*step.reads, *step.optional_reads]}

    def fits_read_by(self, step: Fit | Step) -> list[Fit]:
        return [fit for fit in map(self.steps.get, self.reads(step)) if isinstance(fit, Fit)]

    def always_runs(self, step: Step) -> bool:
        """Whether it, or a step before it, reads something that has no version."""
        tables = self.reads(step).keys()
        writers = (each for each in self.steps.values() if isinstance(each, Step))
        before = (each for each in writers if any(table.name in tables for table in each.writes))
        return step.reads_home or any(map(self.always_runs, before))

    @cached_property
    def model_versions(self) -> ModelVersions:
        return ModelVersions(self.project)

    @cached_property
    def code_versions(self) -> dict[str, str]:
        """Of every dbt model and step."""
        return self.model_versions.code | {name: code_version(step.run) for name, step in self.steps.items()}

    @cached_property
    def version(self) -> str:
        """Changes with the code of any asset."""
        return digest(intake_code_version(), self.code_versions)

    def nodes(self, settings: Settings) -> dict[str, Node]:
        """What each version is made from. A step and the tables that it writes share theirs."""
        key = settings.model_dump_json()
        if key not in self._nodes:
            meaning = digest(settings.values(["timezone", "intake.learner_attributes"]))
            raw = Node(kind="raw", code=intake_code_version(), settings=meaning)
            nodes = {f"raw.{name}": raw for name in settings.intake.tables()}
            nodes |= self.model_versions.nodes(setting_vars(settings))
            for step in self.steps.values():
                tables = [table.name for table in step.writes] if isinstance(step, Step) else []
                nodes |= dict.fromkeys([step.name, *tables], self._node(step, settings))
            self._nodes[key] = nodes
        return self._nodes[key]

    def _node(self, step: Fit | Step, settings: Settings) -> Node:
        ignored = step.ignores if isinstance(step, Fit) else ()
        return Node(
            kind="model" if isinstance(step, Fit) else "table",
            code=self.code_versions[step.name],
            settings=digest(settings.values([*ALWAYS_READ, *step.settings], but=ignored)),
            parents=list(step.reads),
            optional_parents=list(step.optional_reads),
            is_by_cohort=isinstance(step, Step) and step.by_cohort,
        )

    def open(self, home: Home, settings: Settings) -> Store:
        """The published tables as of the last intake. It leaves what readers and plain dbt need to follow this run."""
        store = Store(home, read_manifest(home), self.nodes(settings))
        store.save_nodes()
        write_if_changed(home.dbt / "vars.json", json.dumps(dbt_vars(settings, store.manifest)))
        return store

    def inputs(
        self,
        step: Fit | Step,
        store: Store,
        settings: Settings,
        cohorts: Sequence[str] | None = None,
        by_clock: bool = False,
    ) -> Inputs:
        declared = settings.only([*ALWAYS_READ, *step.settings])
        return Inputs(store, declared, self.reads(step), cohorts, step.optional_reads, by_clock)
