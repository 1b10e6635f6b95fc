"""The start of every whole run: check the home, load and audit the input, record refusals, and carry out erasures."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from learnloop.home import Home
from learnloop.home.manifest import InputManifest
from learnloop.home.runs import note_input, note_stop
from learnloop.intake.audit.logs import log_warnings
from learnloop.intake.audit.review import InputRefused, audit_input
from learnloop.intake.load import load_raw_tables
from learnloop.intake.merging.tables import Loaded
from learnloop.intake.survey import save_manifest, survey
from learnloop.settings import Settings
from learnloop.upkeep.consent import record_refusals
from learnloop.upkeep.damage import discard_damaged_tables, refuse_damaged_records
from learnloop.upkeep.erasure import erase
from learnloop.upkeep.migration import migrate

ACTIVITY = ("sessions", "launches")


@dataclass(frozen=True)
class Reading:
    manifest: InputManifest
    accepted: list[str]
    """What the audit found, and was told to let through on this run or an earlier one."""
    warnings: dict[str, dict[str, list[str]]]
    """By log and check."""


def read_input(home: Home, settings: Settings, as_of: date | None = None, accept_input: bool = False) -> Reading:
    """Raises `InputRefused`, with the raw tables as they were, if the audit finds a change that is not accepted."""
    accepted: list[str] = []
    surveyed: list[InputManifest] = []

    def audit(paths: Mapping[str, Path], loaded: Mapping[str, Loaded]) -> date:
        findings = audit_input(home, paths, loaded, settings, as_of)
        if findings.changes and not accept_input:
            note_stop(home)
            raise InputRefused(findings.changes)
        accepted.extend([*findings.changes, *findings.known])
        # The survey may refuse the input too, so it comes before the raw tables are replaced.
        with home.scratch() as scratch:
            surveyed.append(survey(paths, scratch, settings, as_of))
        return surveyed[0].as_of

    refuse_damaged_records(home, with_services=False)
    discard_damaged_tables(home)
    migrate(home, settings)
    try:
        versions = load_raw_tables(home.data(), home, settings, audit)
    except Exception:
        # A bad night must not lose a refusal, nor hold up an erasure.
        with suppress(Exception):
            record_refusals(home, settings)
        erase(home, with_input=True)
        raise
    try:
        record_refusals(home, settings)
    finally:
        erase(home)
    manifest = save_manifest(home, settings, versions, surveyed[0])
    warnings = {log: log_warnings(home, log, manifest, settings) for log in ACTIVITY}
    doubts = [*accepted, *(warning for log in ACTIVITY for warning in warnings[log]["is_steady"])]
    # Whoever accepts input that ends earlier than it did has taken the home back to that day.
    note_input(home, manifest.as_of, doubts, is_newest=accept_input and as_of is None)
    return Reading(manifest, accepted, warnings)
