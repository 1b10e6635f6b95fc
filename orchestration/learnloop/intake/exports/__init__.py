"""Logs as other systems write them. Each is read once into a table of events, from which input tables follow."""

from learnloop.intake.exports.export import Export
from learnloop.intake.exports.moodle import MOODLE
from learnloop.intake.exports.xapi import XAPI
from learnloop.settings import Settings
from learnloop.settings.intake import TableMapping
from learnloop.settings.schema import InputTable

EXPORTS = {export.table.name: export for export in (MOODLE, XAPI)}


def exports_in_use(settings: Settings) -> list[Export]:
    return [export for name, export in EXPORTS.items() if getattr(settings.intake, name).files]


def tables_read(settings: Settings) -> dict[str, InputTable]:
    """The input tables, and the events of the exports in use."""
    return settings.intake.tables() | {export.table.name: export.table for export in exports_in_use(settings)}


def mapping_of(table: InputTable, settings: Settings) -> TableMapping:
    """The table's mapping, which for an export includes learnloop's own SQL."""
    mapping = settings.intake.mapping(table.name)
    return EXPORTS[table.name].mapping(mapping) if table.is_export else mapping
