from typing import Annotated

from pydantic import Field

from learnloop_ml.core.settings import Section


class ExperimentsSettings(Section):
    """How experiments are measured."""

    activity_days: int = Field(14, ge=1, le=3650)
    """The days from assignment over which `active` and `active_days` are counted."""
    conversion_days: int | None = Field(None, ge=1, le=3650)
    """The same for `converted`. By default long enough for every variant's trials and their grace period."""
    revenue_days: int | None = Field(None, ge=1, le=3650)
    """The same for `revenue`. By default it also covers one monthly renewal, if subscribers take part."""
    false_alarm_rate: float = Field(0.05, gt=0, lt=0.5)
    """The chance that a variant which does nothing ever shows an effect, on any metric and on any day."""
    smallest_effect: float = Field(0.1, gt=0)
    """The smallest effect that is worth waiting for, as a share of the control's mean."""
    shares: dict[str, dict[str, Annotated[float, Field(gt=0)]]] = {}
    """The planned split of each experiment, such as `{longer_trial = {control = 90, month = 10}}`."""
    worthwhile_effect: float = Field(0.25, ge=0, lt=1)
    """Where outreach follows uplift, it skips those whose expected effect is under this share of the average."""
