"""All settings, as read from `learnloop.toml`. Each area declares its own section."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError
from pydantic.functional_validators import field_validator

from learnloop.errors import UserError
from learnloop.intake.settings import IntakeSettings
from learnloop.pipeline.settings import OperationsSettings
from learnloop_ml.churn.settings import ChurnSettings
from learnloop_ml.core.settings import Section
from learnloop_ml.habits.settings import HabitsSettings
from learnloop_ml.outreach.settings import OutreachSettings
from learnloop_ml.recommend.settings import RecommendSettings
from learnloop_ml.retention.settings import RetentionSettings
from learnloop_ml.segments.settings import SegmentsSettings
from learnloop_ml.timing.settings import TimingSettings


class FeatureSettings(Section):
    """The definitions behind the feature tables."""

    grace_days: int = Field(14, ge=0)
    """A new term that starts within this many days of the end of paid time continues the spell."""
    visit_gap_minutes: int = Field(30, ge=1)
    """A pause of this length starts a new visit."""
    stock_half_life_days: float = Field(14, ge=7)
    """Each active day adds 1 to the usage stock, which halves in this many days."""
    use_is_free: bool = False
    """Learners have access every day from sign-up, with or without a contract."""
    min_age: int = 2
    """A lower age at sign-up is implausible, and becomes unknown."""
    max_age: int = 100
    """A higher age at sign-up is implausible, and becomes unknown."""
    snapshot_weeks: int = Field(78, ge=1)
    """How many weekly snapshots of the past the risk models learn from."""


class Settings(Section):
    """Settings for every area."""

    timezone: str = "UTC"
    """The zone in which days begin, and of timestamps that have no offset."""
    seed: int = 0
    """The seed of every random choice."""
    intake: IntakeSettings = IntakeSettings()
    features: FeatureSettings = FeatureSettings()
    retention: RetentionSettings = RetentionSettings()
    recommend: RecommendSettings = RecommendSettings()
    timing: TimingSettings = TimingSettings()
    segments: SegmentsSettings = SegmentsSettings()
    churn: ChurnSettings = ChurnSettings()
    habits: HabitsSettings = HabitsSettings()
    outreach: OutreachSettings = OutreachSettings()
    operations: OperationsSettings = OperationsSettings()

    @field_validator("timezone")
    @classmethod
    def _is_known_zone(cls, name: str) -> str:
        from zoneinfo import available_timezones

        if name not in available_timezones():
            raise ValueError("it is not a zone name such as Europe/Madrid")
        return name


def load_settings(file: Path, overrides: Iterable[str] = ()) -> Settings:
    """Read `file` if it exists. Each override is a line of TOML, such as `features.grace_days=7`."""
    values = _parse(file.read_text(encoding="utf-8-sig"), str(file)) if file.exists() else {}
    for override in overrides:
        _merge(values, _parse(override, f"--set {override}"))
    try:
        return Settings(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UserError(f"The setting {'.'.join(map(str, problem['loc']))} is wrong: {problem['msg']}.") from None


def _parse(text: str, origin: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{origin} is not valid TOML: {error}.") from None


def _merge(values: dict[str, Any], changes: dict[str, Any]) -> None:
    for name, value in changes.items():
        if isinstance(value, dict) and isinstance(values.get(name), dict):
            _merge(values[name], value)
        else:
            values[name] = value
