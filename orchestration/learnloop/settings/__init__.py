"""All settings, as read from `learnloop.toml`. Each area declares its own section."""

from collections.abc import Collection
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Self

from pydantic import PositiveFloat, ValidationInfo, field_validator

from learnloop.settings.connections import ConnectionSettings
from learnloop.settings.currencies import Currency
from learnloop.settings.features import FeatureSettings
from learnloop.settings.intake import IntakeSettings, Zone
from learnloop.settings.operations import OperationsSettings
from learnloop.settings.worklist import WorklistSettings
from learnloop_ml.churn.settings import ChurnSettings
from learnloop_ml.core.settings import Section
from learnloop_ml.experiments.settings import ExperimentsSettings
from learnloop_ml.habits.settings import HabitsSettings
from learnloop_ml.outreach.settings import OutreachSettings
from learnloop_ml.recommend.settings import RecommendSettings
from learnloop_ml.retention.settings import RetentionSettings
from learnloop_ml.segments.settings import SegmentsSettings
from learnloop_ml.timing.settings import TimingSettings


class Settings(Section):
    """Settings for every area."""

    timezone: Zone = "UTC"
    """The zone in which days begin, and of timestamps that have no offset."""
    currency: Currency | None = None
    """The currency of the report, such as "USD", and of prices that name none. By default the one in `contracts`."""
    exchange_rates: dict[Currency, PositiveFloat] = {}
    """What one unit of each other currency is worth in `currency`, as in { EUR = 1.1, JPY = 0.007 }."""
    seed: int = 0
    """The seed of every random choice."""
    dbt_project: Path | None = None
    """The folder of a team's own dbt project, relative to the settings file. `learnloop extend` makes one."""
    intake: IntakeSettings = IntakeSettings()
    features: FeatureSettings = FeatureSettings()
    retention: RetentionSettings = RetentionSettings()
    recommend: RecommendSettings = RecommendSettings()
    timing: TimingSettings = TimingSettings()
    segments: SegmentsSettings = SegmentsSettings()
    churn: ChurnSettings = ChurnSettings()
    habits: HabitsSettings = HabitsSettings()
    worklist: WorklistSettings = WorklistSettings()
    outreach: OutreachSettings = OutreachSettings()
    experiments: ExperimentsSettings = ExperimentsSettings()
    connections: ConnectionSettings = ConnectionSettings()
    operations: OperationsSettings = OperationsSettings()

    @field_validator("exchange_rates")
    @classmethod
    def _has_a_currency(cls, rates: dict[str, float], info: ValidationInfo) -> dict[str, float]:
        if rates and not info.data.get("currency"):
            raise ValueError("it needs the setting currency, the one that the rates convert to")
        return rates

    def values(self, patterns: Collection[str], but: Collection[str] = ()) -> dict[str, Any]:
        """The settings that match, by dotted name. A pattern is a section, a name, or a name with `*`."""
        flat: dict[str, Any] = {}
        for name, value in self.model_dump(mode="json").items():
            is_section = isinstance(getattr(self, name), Section)
            flat |= {f"{name}.{key}": own for key, own in value.items()} if is_section else {name: value}
        return {name: value for name, value in flat.items() if _matches(name, patterns) and not _matches(name, but)}

    def only(self, patterns: Collection[str]) -> Self:
        """A copy on which reading any other setting raises AttributeError, so that none can be read undeclared."""
        kept = self.model_copy(deep=True)
        for name, value in list(vars(kept).items()):
            if isinstance(value, Section):
                for key in [key for key in vars(value) if not _matches(f"{name}.{key}", patterns)]:
                    del vars(value)[key]
            elif not _matches(name, patterns):
                del vars(kept)[name]
        return kept


def _matches(name: str, patterns: Collection[str]) -> bool:
    return any(fnmatch(name, pattern) or name.startswith(f"{pattern}.") for pattern in patterns)
