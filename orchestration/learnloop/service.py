"""Which model answers each question. The home decides that, and MLflow's `champion` alias follows it."""

import pickle
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self
from zipfile import ZipFile

from pydantic import BaseModel

from learnloop.files import replacing
from learnloop.home import Home
from learnloop.status import Status
from learnloop_ml.core.report import Model

CHAMPIONS_KEPT = 10


class Record(BaseModel):
    as_of: date
    stamp: str
    """The state of the tables that it was trained on."""
    version: str | None
    """In MLflow's registry. None marks a day from which the data supported no model."""
    status: Status


@dataclass(frozen=True)
class Champion:
    """A model that was put in service, in one file with its record and its trial model."""

    path: Path
    record: Record

    @classmethod
    def read(cls, path: Path) -> Self:
        with ZipFile(path) as archive:
            return cls(path, Record.model_validate_json(archive.read("record.json")))

    def pickled(self, part: str) -> bytes:
        with ZipFile(self.path) as archive:
            return archive.read(f"{part}.pickle")

    def load(self, part: str = "model") -> Model | None:
        model: Model | None = pickle.loads(self.pickled(part))
        return model


class Service:
    """The champions of one question, in `models/NAME/AS_OF_BASIS.zip`. A basis stands for the settings and code."""

    def __init__(self, home: Home, name: str) -> None:
        self.folder = home.models / name
        self.model_file = home.models / f"{name}.pickle"
        self.alias_file = self.folder / "alias"

    def champion(self, as_of: date, basis: str) -> Champion | None:
        """The last one on this basis that knows nothing after `as_of`."""
        latest = next(map(Champion.read, self._newest_first(as_of, basis)), None)
        return latest if latest and latest.record.version else None

    def previous_model(self, as_of: date) -> Model | None:
        for path in self._newest_first(as_of, "*"):
            # An earlier release may have pickled classes that are gone.
            with suppress(AttributeError, ImportError):
                if (model := Champion.read(path).load()) is not None:
                    return model
        return None

    def appoint(self, record: Record, basis: str, model: Model | None, trial: Model | None) -> Champion:
        path = self.folder / f"{record.as_of}_{basis}.zip"
        with replacing(path) as draft, ZipFile(draft, "w") as archive:
            archive.writestr("record.json", record.model_dump_json())
            archive.writestr("model.pickle", pickle.dumps(model))
            archive.writestr("trial.pickle", pickle.dumps(trial))
        for old in set(self._newest_first(date.max, "*")[CHAMPIONS_KEPT:]) - {path}:
            old.unlink(missing_ok=True)
        return Champion(path, record)

    def serve(self, champion: Champion) -> None:
        if not champion.record.version:
            self.model_file.unlink(missing_ok=True)
            return
        with replacing(self.model_file) as draft:
            draft.write_bytes(champion.pickled("model"))

    def _newest_first(self, as_of: date, basis: str) -> list[Path]:
        known = [path for path in self.folder.glob(f"????-??-??_{basis}.zip") if path.name[:10] <= str(as_of)]
        return sorted(known, key=lambda path: (path.name[:10], path.stat().st_mtime_ns), reverse=True)
