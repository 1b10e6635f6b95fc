"""The folder that holds all state of one tenant."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from learnloop.errors import UserError
from learnloop.files import write_text
from learnloop.settings import Settings, load_settings

FORMAT_VERSION = 1


class HomeRecord(BaseModel):
    """What schedules and backfills need to repeat a run."""

    format_version: int = FORMAT_VERSION
    data: Path | None = None
    config: Path | None = None


class Home:
    def __init__(self, root: Path | str | None = None) -> None:
        self.root = Path(root or os.environ.get("LEARNLOOP_HOME") or ".learnloop").expanduser().resolve()
        self.raw = self.root / "raw"
        self.features = self.root / "features"
        self.outputs = self.root / "outputs"
        self.stamps = self.root / "stamps"
        self.models = self.root / "models"
        self.status = self.root / "status"
        self.dbt = self.root / "dbt"
        self.dagster = self.root / "dagster"
        self.mlflow = self.root / "mlflow"
        self.report = self.root / "report.html"
        self.default_config = self.root / "learnloop.toml"
        self._record_file = self.root / "home.json"
        self.record()

    def record(self) -> HomeRecord:
        if not self._record_file.exists():
            return HomeRecord()
        record = HomeRecord.model_validate_json(self._record_file.read_bytes())
        if record.format_version > FORMAT_VERSION:
            raise UserError(
                f"{self.root} has format version {record.format_version} and this learnloop reads up to "
                f"{FORMAT_VERSION}, so upgrade learnloop."
            )
        return record

    def remember(self, data: Path, config: Path | None = None) -> None:
        record = HomeRecord(data=data.resolve(), config=config.resolve() if config else None)
        write_text(self._record_file, record.model_dump_json(indent=1))

    def data(self) -> Path:
        if (data := self.record().data) is None:
            raise UserError(f"{self.root} has no data yet, so start with `learnloop run DATA` or `learnloop demo`.")
        return data

    def settings(self, overrides: Iterable[str] = (), config: Path | None = None) -> Settings:
        """Read `config`, or else the file that the last run used."""
        named = config or self.record().config
        if named and not named.is_file():
            raise UserError(f"There is no settings file at {named}.")
        return load_settings(named or self.default_config, overrides)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for one step, on the same file system as the tables, so that files can be moved into place."""
        parent = self.root / "scratch"
        parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=parent) as folder:
            yield Path(folder)
