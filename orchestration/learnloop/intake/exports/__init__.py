"""Logs as other systems write them. Each is read once into a table of events, from which input tables follow."""

from learnloop.intake.exports.export import Export
from learnloop.intake.exports.moodle import MOODLE
from learnloop.intake.exports.xapi import XAPI
from learnloop.settings import Settings

EXPORTS = {export.table.name: export for export in (MOODLE, XAPI)}


def exports_in_use(settings: Settings) -> list[Export]:
    return [export for name, export in EXPORTS.items() if getattr(settings.intake, name).files]
