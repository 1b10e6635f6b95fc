"""A question's versions in MLflow's registry, whose alias `champion` decides which one serves."""

import pickle
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from learnloop.home import Home
from learnloop.home.status import Status
from learnloop_ml.core.fit_result import Model

ALIAS = "champion"
# Where learnloop last put the alias. If it is elsewhere, a person has moved it.
LAST_PROMOTED = "last_promoted"


@dataclass(frozen=True)
class Version:
    """A registered model version. Its tags say what it was trained on."""

    number: str
    as_of: date
    definition: str | None
    """The version of its code and settings, and those of all that it reads."""
    data_version: str | None
    has_served: bool
    is_rolled_back: bool
    folder: Path

    @classmethod
    def of(cls, version: ModelVersion, home: Home) -> Self:
        tags = version.tags
        within = unquote(str(version.source)).rpartition("/mlflow/artifacts/")[2]
        return cls(
            number=str(version.version),
            as_of=date.fromisoformat(tags.get("as_of", str(date.min))),
            definition=tags.get("definition"),
            data_version=tags.get("data_version"),
            has_served="has_served" in tags,
            is_rolled_back="rolled_back" in tags,
            folder=home.mlflow / "artifacts" / within / "data" / "fitted",
        )

    def model(self) -> Model:
        model: Model = pickle.loads((self.folder / "model.pickle").read_bytes()).model
        return model

    def validation_model(self) -> Model:
        model: Model = pickle.loads((self.folder / "validation.pickle").read_bytes())
        return model

    def status(self) -> Status:
        """What its fit reported."""
        return Status.model_validate_json((self.folder / "status.json").read_bytes())


class Registry:
    def __init__(self, client: MlflowClient, home: Home, name: str) -> None:
        self._client, self._home, self._name = client, home, name
        registered = next(iter(client.search_registered_models(f"name = '{name}'")), None)
        alias = registered and client.get_registered_model(name).aliases.get(ALIAS)
        found = client.search_model_versions(f"name = '{name}'") if registered else []
        self.versions = sorted(
            (Version.of(each, home) for each in found), key=lambda v: (v.as_of, int(v.number)), reverse=True
        )
        """The newest first."""
        self.champion = next((version for version in self.versions if version.number == str(alias)), None)
        self._last_promoted = registered.tags.get(LAST_PROMOTED) if registered else None

    @property
    def was_moved_by_hand(self) -> bool:
        return bool(self.champion and self._last_promoted and self._last_promoted != self.champion.number)

    def version(self, number: str) -> Version:
        return Version.of(self._client.get_model_version(self._name, number), self._home)

    def mark_served(self, version: Version) -> None:
        if not version.has_served:
            self._client.set_model_version_tag(self._name, version.number, "has_served", "true")

    def promote(self, version: Version) -> None:
        """Put the alias on `version`. Where a person put it there, the version that had it counts as rolled back."""
        if self.was_moved_by_hand and version == self.champion:
            if any(each.number == self._last_promoted for each in self.versions):
                self._client.set_model_version_tag(self._name, str(self._last_promoted), "rolled_back", "true")
            if version.is_rolled_back:
                self._client.delete_model_version_tag(self._name, version.number, "rolled_back")
        if version != self.champion:
            self._client.set_registered_model_alias(self._name, ALIAS, version.number)
        if version.number != self._last_promoted:
            self._client.set_registered_model_tag(self._name, LAST_PROMOTED, version.number)

    def retire(self) -> None:
        if self.champion:
            self._client.delete_registered_model_alias(self._name, ALIAS)
