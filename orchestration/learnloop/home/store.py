"""Published tables: Parquet files that are replaced whole, each with a record of its data version."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from learnloop.home import Home
from learnloop.home.manifest import InputManifest, read_manifest
from learnloop.home.versions import Node, Versions
from learnloop.util.errors import UserError
from learnloop.util.files import move_into_place, write_if_changed, write_text
from learnloop.util.frames import scan

NODES = TypeAdapter(dict[str, Node])


class Record(NamedTuple):
    version: str = ""
    cache_key: str = ""
    """Equal for two builds that must give the same rows. It is the version, unless a partition is immutable."""
    size: str = ""


class Store:
    """A table is `outputs/NAME.parquet`, `features/NAME.parquet`, or one `features/NAME/COHORT.parquet` per cohort.

    It remembers the versions that it has worked out, so open a new one for each step.
    """

    def __init__(self, home: Home, manifest: InputManifest, nodes: Mapping[str, Node]) -> None:
        self.home, self.manifest = home, manifest
        self.versions = Versions(home, manifest, nodes, self.is_ready)
        self._cohorts: list[str] | None = None

    def save_nodes(self) -> None:
        """For `open_last_run`, which then needs neither dbt nor the run's settings."""
        write_if_changed(self.home.versions / "nodes.json", NODES.dump_json(dict(self.versions.nodes)).decode())

    def path(self, name: str, cohort: str | None = None, is_output: bool = False) -> Path:
        if cohort:
            return self.home.features / name / f"{cohort}.parquet"
        return (self.home.outputs if is_output else self.home.features) / f"{name}.parquet"

    def publish(
        self, draft: Path | None, name: str, cohort: str | None = None, is_output: bool = False, cache_key: str = ""
    ) -> None:
        """Move `draft` into place. None records that the data cannot support the table."""
        target = self.path(name, cohort, is_output)
        # A kill between these lines leaves a whole table with no record, which the next run rebuilds.
        self._record_file(name, cohort).unlink(missing_ok=True)
        if not cohort:
            # A table may have been a feature table before it became an output, or the other way round.
            self.path(name, None, not is_output).unlink(missing_ok=True)
        if draft:
            move_into_place(draft, target)
        else:
            target.unlink(missing_ok=True)
        self._write_record(name, cohort, cache_key)

    def reuse(self, name: str, cohort: str | None = None, cache_key: str = "") -> bool:
        """Keep a table as the current one, if a build would give the same rows and its file is unaltered."""
        record = self._record(name, cohort)
        if (record.cache_key, record.size) != (cache_key or self.versions.data(name), self._size(name, cohort)):
            return False
        if record.version != self.versions.data(name):
            self._write_record(name, cohort, cache_key)
        return True

    def is_current(self, name: str, cohort: str | None = None) -> bool:
        return name in self.versions.nodes and self._record(name, cohort).version == self.versions.data(name)

    def is_ready(self, name: str, cohorts: Iterable[str] | None = None) -> bool:
        """Whether `files` would answer."""
        try:
            self.files(name, cohorts)
        except UserError:
            return False
        return True

    def cohorts(self) -> list[str]:
        # Every read of a cohort table asks, and `learners` cannot change while its version holds.
        if self._cohorts is None:
            self._cohorts = sorted(scan(*self.files("learners")).select("cohort").unique().collect()["cohort"])
        return list(self._cohorts)

    def files(self, name: str, cohorts: Iterable[str] | None = None) -> list[Path]:
        """The table's files, for all cohorts unless some are named. Refuses any that is out of date."""
        behind = f"The table {name} is behind the as-of day, the data, the settings or the code"
        if not self.versions.nodes.get(name, Node()).is_by_cohort:
            if not self.is_current(name):
                raise UserError(f"{behind}, so materialise it first.")
            return [path for is_output in (False, True) if (path := self.path(name, None, is_output)).exists()]
        wanted = list(self.cohorts() if cohorts is None else cohorts)
        if stale := [cohort for cohort in wanted if not self.is_current(name, cohort)]:
            raise UserError(f"{behind} for {', '.join(stale)}, so backfill those cohorts first.")
        return [path for cohort in wanted if (path := self.path(name, cohort)).exists()]

    def drop_cohorts_except(self, cohorts: Iterable[str]) -> None:
        """Delete the partitions of cohorts that no longer have a learner."""
        kept = set(cohorts)
        for path in [*self.home.versions.glob("*/[0-9]*"), *self.home.features.glob("*/[0-9]*.parquet")]:
            if path.stem not in kept:
                path.unlink(missing_ok=True)

    def _record_file(self, name: str, cohort: str | None) -> Path:
        return self.home.versions / name / cohort if cohort else self.home.versions / f"{name}.version"

    def _record(self, name: str, cohort: str | None) -> Record:
        try:
            return Record(*self._record_file(name, cohort).read_text(errors="replace").split()[:3])
        except FileNotFoundError:
            return Record()

    def _write_record(self, name: str, cohort: str | None, cache_key: str) -> None:
        version = self.versions.data(name)
        record = Record(version, cache_key or version, self._size(name, cohort))
        write_text(self._record_file(name, cohort), " ".join(record))

    def _size(self, name: str, cohort: str | None) -> str:
        paths = {self.path(name, cohort, is_output) for is_output in (False, True)}
        return str(sum(path.stat().st_size for path in paths if path.exists()))


def open_last_run(home: Home) -> Store:
    """For reading the tables of the newest input, whatever settings their run had."""
    home.data()
    saved = home.versions / "nodes.json"
    store = Store(home, read_manifest(home), NODES.validate_json(saved.read_bytes()) if saved.exists() else {})
    if not store.is_current("learners"):
        raise UserError("The newest input has no tables yet, so let its run finish, or start one with `learnloop run`.")
    return store
