"""What each dbt model's version is made from. Descriptions and other models' SQL are no part of it."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from learnloop.dbt.project import Project
from learnloop.home.versions import Node
from learnloop.util.digests import digest, source_digest

# A name that is put together, as in setting("habits_study_" ~ name), stands for all that begin so.
SETTING_CALL = re.compile(r"""\b(?:setting|var)\(\s*(?:["'](\w+)["']\s*([,)])?)?""")
CONFIG = ("materialized", "pre-hook", "post-hook", "sql_header", "column_types", "delimiter")


class ModelVersions:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._macros_of = cache(self._with_called)
        self.code: dict[str, str] = {}
        """Each model's code version."""
        self._setting_names: dict[str, re.Pattern[str]] = {}
        for name, model in project.models.items():
            texts = self._texts(model)
            is_seed = model["resource_type"] == "seed"
            seed = source_digest([project.folder / _path(project, model)]) if is_seed else None
            self.code[name] = digest(texts, seed, [model["config"].get(key) for key in CONFIG])
            calls = [call for text in texts for call in SETTING_CALL.findall(text)]
            self._setting_names[name] = re.compile("|".join(start if end else f"{start}.*" for start, end in calls))

        tests: dict[str, list[Any]] = {name: [] for name in project.models}
        for test in project.tests:
            for parent in test["depends_on"]["nodes"]:
                own = [self._texts(test), test.get("test_metadata"), test["config"]["severity"]]
                tests.get(parent.rpartition(".")[2], []).append(digest(own))
        self._checks = {name: digest(sorted(own), project.is_output(name)) for name, own in tests.items()}

    def settings_read(self, model: str, variables: Iterable[str]) -> list[str]:
        return [name for name in variables if self._setting_names[model].fullmatch(name)]

    def nodes(self, variables: Mapping[str, Any]) -> dict[str, Node]:
        """`variables` are the settings, by their names in dbt."""
        project = self._project
        return {
            model: Node(
                code=self.code[model],
                settings=digest({name: variables[name] for name in self.settings_read(model, variables)}),
                checks=self._checks[model],
                parents=[*project.parents(model), *(f"raw.{name}" for name in project.sources(model))],
                is_by_cohort=project.is_by_cohort(model),
            )
            for model in project.models
        }

    def _texts(self, node: Mapping[str, Any]) -> list[str]:
        """Its SQL, and that of every macro that it reaches."""
        macros = sorted(set().union(*map(self._macros_of, node["depends_on"]["macros"])))
        return [node["raw_code"], *(self._project.manifest["macros"][macro]["macro_sql"] for macro in macros)]

    def _with_called(self, macro: str) -> set[str]:
        found, waiting = set(), [macro]
        while waiting:
            name = waiting.pop()
            # `setting` hands on whichever var its caller names, and dbt's own macros name none.
            if (
                name not in found
                and name != "macro.learnloop.setting"
                and not name.startswith(("macro.dbt.", "macro.dbt_duckdb."))
            ):
                found.add(name)
                waiting += self._project.manifest["macros"][name]["depends_on"]["macros"]
        return found


def _path(project: Project, seed: Mapping[str, Any]) -> str:
    is_root = seed["package_name"] == project.manifest["metadata"]["project_name"]
    return (
        str(seed["original_file_path"])
        if is_root
        else f"dbt_packages/{seed['package_name']}/{seed['original_file_path']}"
    )
