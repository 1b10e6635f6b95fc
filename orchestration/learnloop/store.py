"""Published tables: Parquet files that are replaced whole, each stamped with the state of the logs it came from."""

from collections.abc import Iterable
from pathlib import Path

from learnloop.errors import UserError
from learnloop.files import move_into_place, write_text
from learnloop.frames import scan
from learnloop.home import Home
from learnloop.intake.snapshot import Snapshot, read_snapshot


class Store:
    """A table is `outputs/NAME.parquet`, `features/NAME.parquet`, or one `features/NAME/COHORT.parquet` per cohort."""

    def __init__(self, home: Home, stamp: str) -> None:
        self.home = home
        self.stamp = stamp

    def path(self, name: str, cohort: str | None = None, is_output: bool = False) -> Path:
        if cohort:
            return self.home.features / name / f"{cohort}.parquet"
        return (self.home.outputs if is_output else self.home.features) / f"{name}.parquet"

    def publish(
        self, draft: Path | None, name: str, cohort: str | None = None, is_output: bool = False, basis: str = ""
    ) -> None:
        """Move `draft` into place. None records that the data cannot support the table.

        `basis` identifies all that the table was made from, for `renew`.
        """
        target, stamp = self.path(name, cohort, is_output), self._stamp_file(name, cohort)
        # A kill between these lines leaves a whole table with no stamp, which the next run rebuilds.
        stamp.unlink(missing_ok=True)
        if draft:
            move_into_place(draft, target)
        else:
            target.unlink(missing_ok=True)
        write_text(stamp, f"{self.stamp}\n{basis} {self._size(name, cohort)}")

    def renew(self, name: str, cohort: str | None, basis: str) -> bool:
        """Stamp a table as current, if it was made from the same basis and has not been altered since."""
        stamp, _, made_from = self._read_stamp(name, cohort).partition("\n")
        if made_from != f"{basis} {self._size(name, cohort)}":
            return False
        if stamp != self.stamp:
            write_text(self._stamp_file(name, cohort), f"{self.stamp}\n{made_from}")
        return True

    def is_current(self, name: str, cohort: str | None = None) -> bool:
        return self.stamp_of(name, cohort) == self.stamp

    def stamp_of(self, name: str, cohort: str | None = None) -> str:
        return self._read_stamp(name, cohort).partition("\n")[0]

    def is_ready(self, name: str, cohorts: Iterable[str] | None = None) -> bool:
        """Whether `files` would answer."""
        try:
            self.files(name, cohorts)
        except UserError:
            return False
        return True

    def cohorts(self) -> list[str]:
        return sorted(scan(*self.files("learners")).select("cohort").unique().collect()["cohort"])

    def files(self, name: str, cohorts: Iterable[str] | None = None) -> list[Path]:
        """The table's files, for all cohorts unless some are named. Refuses any that is behind the logs."""
        if not (self.home.stamps / name).is_dir():
            if not self.is_current(name):
                raise UserError(f"The table {name} is behind the as-of day or the data, so materialise it first.")
            return [path for is_output in (False, True) if (path := self.path(name, None, is_output)).exists()]
        wanted = list(self.cohorts() if cohorts is None else cohorts)
        if behind := [cohort for cohort in wanted if not self.is_current(name, cohort)]:
            raise UserError(
                f"The table {name} is behind the as-of day or the data for {', '.join(behind)}, "
                "so backfill those cohorts first."
            )
        return [path for cohort in wanted if (path := self.path(name, cohort)).exists()]

    def drop_cohorts_except(self, cohorts: Iterable[str]) -> None:
        """Delete the partitions of cohorts that no longer have a learner."""
        kept = set(cohorts)
        for path in [*self.home.stamps.glob("*/[0-9]*"), *self.home.features.glob("*/[0-9]*.parquet")]:
            if path.stem not in kept:
                path.unlink(missing_ok=True)

    def _stamp_file(self, name: str, cohort: str | None) -> Path:
        return self.home.stamps / name / cohort if cohort else self.home.stamps / f"{name}.stamp"

    def _read_stamp(self, name: str, cohort: str | None) -> str:
        try:
            return self._stamp_file(name, cohort).read_text()
        except FileNotFoundError:
            return ""

    def _size(self, name: str, cohort: str | None) -> int:
        paths = {self.path(name, cohort, is_output) for is_output in (False, True)}
        return sum(path.stat().st_size for path in paths if path.exists())


def open_last_run(home: Home) -> tuple[Store, Snapshot]:
    """For reading the tables of the newest input, whatever settings their run had."""
    home.data()
    snapshot, stamp = read_snapshot(home), Store(home, "").stamp_of("learners")
    if not stamp.startswith(snapshot.logs):
        raise UserError("The newest input has no tables yet, so let its run finish, or start one with `learnloop run`.")
    return Store(home, stamp), snapshot
