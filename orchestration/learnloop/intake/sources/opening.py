"""Opens DATA, and the source of any table that has its own."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from learnloop.home import Home
from learnloop.intake.exports import mapping_of
from learnloop.intake.sources.discovery import Data, File, Folder, Purpose, RemoteFile
from learnloop.remote.address import Location, address, location
from learnloop.settings import Settings
from learnloop.settings.schema import InputTable
from learnloop.util.errors import UserError


class Sources:
    """Each server is connected to once, so all the tables that come from it show the same moment."""

    def __init__(self, data: Location, home: Home, settings: Settings, stack: ExitStack) -> None:
        self._data, self._home, self._settings, self._stack = data, home, settings, stack
        self._opened: dict[str, Data] = {}

    @property
    def main(self) -> Data:
        return self._open(self._data)

    def of(self, table: str) -> Data:
        return self._open(self._settings.intake.mapping(table).source or self._data)

    def locate(self, table: InputTable) -> Iterator[tuple[str | None, list[File], Purpose]]:
        """The inputs of the table's SQL, by name, and then its own files, unless it has a query."""
        data, setting = self.of(table.name), f"intake.{table.name}"
        mapping, attributes = mapping_of(table, self._settings), self._settings.intake.learner_attributes
        for name, pattern in mapping.inputs.items():
            yield name, data.matching(pattern, f"{setting}.inputs"), Purpose(table, mapping, attributes, is_input=True)
        if mapping.query:
            return
        if mapping.files is not None:
            files = data.matching(mapping.files, f"{setting}.files")
        elif not (files := data.named(table.name)) and (mapping.columns or mapping.filter or mapping.source):
            raise UserError(f"{setting} has a mapping but no file is called {table.name}, so set {setting}.files.")
        yield None, files, Purpose(table, mapping, attributes)

    def files(self, table: InputTable) -> tuple[list[File | None], dict[str, list[File]]]:
        """The table's files, in which None stands for its query, and the inputs of its SQL."""
        data = self.of(table.name)
        found = {name: data.for_reading(files, purpose) for name, files, purpose in self.locate(table)}
        own: list[File | None] = [*found[None]] if None in found else [None]
        return own, {name: files for name, files in found.items() if name is not None}

    def fetch(self, table: InputTable, files: Iterable[File | None]) -> None:
        """Get these of a table's files together, which is quicker than each when it is opened."""
        if wanted := [file for file in files if isinstance(file, RemoteFile) and not file.copy.exists()]:
            self.of(table.name).fetch(wanted)

    def _open(self, place: Location) -> Data:
        place = location(place)
        found = place if isinstance(place, Path) else address(place)
        if str(found) not in self._opened:
            if isinstance(found, Path):
                data: Data = Folder(found, self._home.root)
            else:
                scratch = self._stack.enter_context(self._home.scratch())
                timeout = self._settings.connections.timeout_seconds
                # The drivers take a while to load, so only the one that is needed does.
                if found.kind == "s3":
                    from learnloop.intake.sources.bucket import BucketData

                    data = BucketData(found, scratch, timeout)
                else:
                    from learnloop.intake.sources.database import DatabaseData

                    data = DatabaseData(found, scratch, timeout)
            self._opened[str(found)] = self._stack.enter_context(closing(data))
        return self._opened[str(found)]


@contextmanager
def open_data(data: Location, home: Home, settings: Settings) -> Iterator[Sources]:
    """What is fetched lies in the home's scratch folder until the block ends."""
    with ExitStack() as stack:
        yield Sources(data, home, settings, stack)
