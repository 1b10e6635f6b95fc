"""The folder that holds all state of one tenant."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated
from uuid import uuid4

from filelock import FileLock, Timeout
from pydantic import AfterValidator, BaseModel

from learnloop.remote.address import Location, location, recordable
from learnloop.settings import Settings
from learnloop.settings.loading import load_settings
from learnloop.util.errors import UserError
from learnloop.util.files import write_text

FORMAT_VERSION = 2


class HomeRecord(BaseModel):
    """What schedules and backfills need to repeat a run."""

    format_version: int = FORMAT_VERSION
    data: Annotated[Location, AfterValidator(location)] | None = None
    """Never with a password."""
    config: Path | None = None
    root: Path | None = None
    """Where the home was when this was written."""


class Home:
    def __init__(self, root: Path | str | None = None) -> None:
        self.root = Path(root or os.environ.get("LEARNLOOP_HOME") or ".learnloop").expanduser().resolve()
        # Dagster and MLflow put the path into a database's URL as it is, and would write somewhere else.
        if sign := re.search(r"\?|%[0-9a-fA-F]{2}", str(self.root)):
            raise UserError(f"The path of a home cannot contain {sign[0]}, so choose another than {self.root}.")
        self.raw = self.root / "raw"
        self.baseline = self.root / "baseline"
        self.features = self.root / "features"
        self.outputs = self.root / "outputs"
        self.versions = self.root / "versions"
        self.models = self.root / "models"
        self.status = self.root / "status"
        self.dbt = self.root / "dbt"
        self.dagster = self.root / "dagster"
        self.mlflow = self.root / "mlflow"
        self.history = self.root / "history"
        self.backtests = self.root / "backtests"
        self.mail = self.root / "mail"
        self.outbox = self.mail / "outbox"
        self.logs = self.root / "logs"
        self.demo_data = self.root / "demo_data"
        self.serving = self.root / "serving"
        self.report = self.root / "report.html"
        self.views = self.root / "learnloop.duckdb"
        self.diagnostics = self.root / "diagnostics.html"
        self.report_record = self.versions / "report.json"
        self.default_config = self.root / "learnloop.toml"
        self._record_file = self.root / "home.json"
        self.record()

    def record(self) -> HomeRecord:
        if not self._record_file.exists():
            return HomeRecord(root=self.root)
        try:
            # The version is read first, because a later format may change any other field.
            fields = json.loads(self._record_file.read_bytes())
            if (version := fields["format_version"]) > FORMAT_VERSION:
                raise UserError(
                    f"{self.root} has format version {version} and this learnloop reads up to "
                    f"{FORMAT_VERSION}, so upgrade learnloop."
                )
            record = HomeRecord(**fields)
        except (ValueError, KeyError, TypeError):
            raise UserError(
                f"{self._record_file}, the record of the home's format and of where DATA is, is damaged. Restore it "
                "from a backup, or else delete it and start with `learnloop run DATA`."
            ) from None
        paths = {name: self._followed(path, record) for name, path in record if isinstance(path, Path)}
        return record.model_copy(update=paths | {"root": self.root})

    def _followed(self, path: Path, record: HomeRecord) -> Path:
        """Where a recorded path is now, if it was inside the home or has moved along with it."""
        # Format 1 has no root. The demo's data is what it kept inside a home.
        root = record.root or (path.parent if path.name == "demo_data" else self.root)
        moved = Path(os.path.normpath(self.root / os.path.relpath(path, root)))
        return moved if moved.exists() and (path.is_relative_to(root) or not path.exists()) else path

    def remember(self, data: Location, config: Path | None = None) -> None:
        self.update_record(data=recordable(data), config=config.resolve() if config else None)

    def update_record(self, **fields: object) -> None:
        write_text(self._record_file, self.record().model_copy(update=fields).model_dump_json(indent=1))

    def data(self) -> Location:
        if (data := self.record().data) is None:
            raise UserError(f"{self.root} has no data yet, so start with `learnloop run DATA` or `learnloop demo`.")
        return data

    def chosen_config(self, named: Path | None) -> Path | None:
        """The file that is named, or else the home's own if it has one."""
        return named or (self.default_config if self.default_config.exists() else None)

    def settings(self, overrides: Iterable[str] = (), config: Path | None = None) -> Settings:
        """Read `config`, or else the file that the last run used."""
        named = config or self.record().config
        if named and not named.is_file():
            raise UserError(f"There is no settings file at {named}.")
        return load_settings(named or self.default_config, overrides)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for one step, on the same file system as the tables, so that files can be moved into place."""
        folder = self.root / "scratch" / uuid4().hex
        folder.parent.mkdir(parents=True, exist_ok=True)
        # The lock dies with its process, which tells an abandoned folder from one in use.
        lock = folder.with_suffix(".lock")
        with FileLock(lock):
            try:
                folder.mkdir()
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                lock.unlink(missing_ok=True)

    def lock(self, name: str) -> FileLock:
        return FileLock(self.root / "locks" / name)

    def is_served(self) -> bool:
        with suppress(Timeout), self.lock("server").acquire(timeout=0):
            return False
        return True

    def library_folders(self) -> dict[str, str]:
        """The environment that keeps libraries from writing to the user's own folders."""
        folders = {"MPLCONFIGDIR": str(self.root / "cache" / "matplotlib")}
        if not os.access(Path(__file__).parent, os.W_OK):
            folders["NUMBA_CACHE_DIR"] = os.environ.get("NUMBA_CACHE_DIR") or str(self.root / "cache" / "numba")
        return folders
