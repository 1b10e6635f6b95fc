"""What learnloop has to know of a system's log."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from learnloop.intake.formats.source import Source
from learnloop.intake.headers import plain
from learnloop.settings.intake import TableMapping
from learnloop.settings.schema import InputTable
from learnloop.util.errors import UserError


@dataclass(frozen=True)
class Export:
    title: str
    table: InputTable
    """The events. The file NAME.sql beside this one turns them into the input tables."""
    headers: Sequence[str]
    """Every such file has these, in some spelling."""
    optional_headers: Sequence[str]
    columns: Mapping[str, str]
    filter: str
    conventions: Callable[[Source], dict[str, str]] = lambda source: {}
    """What a file of this kind shows of its date order, beyond its values."""

    @property
    def sql(self) -> str:
        return Path(__file__).with_name(f"{self.table.name}.sql").read_text("utf-8")

    def fits(self, headers: Sequence[str]) -> bool:
        return set(map(plain, self.headers)) <= set(map(plain, headers))

    def mapping(self, own: TableMapping) -> TableMapping:
        """The user's columns take the place of these, and their filter narrows this one."""
        both = f"({self.filter}) and ({own.filter or 'true'}\n)"
        columns, optional = {**self.columns, **own.columns}, [*self.optional_headers, *own.optional]
        return own.model_copy(update={"columns": columns, "filter": both, "optional": optional, "measures": {}})

    def standardised(self, source: Source) -> Source:
        """The file under the headers that the SQL uses."""
        spellings = {plain(name): name for name in [*self.headers, *self.optional_headers]}
        headers = [spellings.get(plain(header), header) for header in source.headers]
        if lacking := [name for name in self.headers if name not in headers]:
            raise UserError(
                f"{source.name} has no column {lacking[0]}, so it is not {self.title}; take it out of "
                f"intake.{self.table.name}.files."
            )
        return replace(source, headers=headers)
