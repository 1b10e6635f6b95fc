"""What dbt is told: the settings, and facts about the input."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from learnloop.home.manifest import InputManifest
from learnloop.settings import Settings
from learnloop.settings.currencies import rates_by_mark

NO_INPUT = InputManifest(as_of=date(2024, 1, 1), rows={}, supplied_columns=[], last_activity_at=None)


def setting_vars(settings: Settings) -> dict[str, Any]:
    """General and feature settings go by their own names, and an area's as `AREA_NAME`."""
    values = settings.values(["*"], but=["intake", "operations", "dbt_project"])
    values["exchange_rates"] = rates_by_mark(settings.currency, settings.exchange_rates)
    return {name.removeprefix("features.").replace(".", "_"): value for name, value in values.items()}


def dbt_vars(settings: Settings, manifest: InputManifest, cohorts: Sequence[str] | None = None) -> dict[str, Any]:
    """Without `cohorts`, the cohort models are built for all."""
    return {
        **setting_vars(settings),
        "as_of": str(manifest.as_of),
        "cohorts": None if cohorts is None else list(cohorts),
        "measures": manifest.measures,
        "attributes": manifest.attributes,
        "supplied_columns": manifest.supplied_columns,
        "has_activity": manifest.has_activity,
        "has_contracts": bool(manifest.rows.get("contracts")),
    }
