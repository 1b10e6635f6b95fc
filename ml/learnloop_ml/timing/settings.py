from typing import Self

from pydantic import Field, field_validator, model_validator

from learnloop_ml.core.settings import Section


class TimingSettings(Section):
    """Who will come back, and when to reach them."""

    kernels: int = Field(1, ge=1, le=4)
    """How many exponential kernels each learner's Hawkes process sums."""
    own_fit_visits: int = Field(20, ge=2)
    """A learner with this many visits gets a Hawkes process of their own; the others share the pooled one."""
    return_days: int = Field(30, ge=1)
    """`p_return` is the probability of coming back within this many days."""
    low_from: float = Field(0.05, gt=0)
    """The `p_active_7d` at which the engagement level goes from dormant to low."""
    medium_from: float = 0.3
    """The `p_active_7d` at which the engagement level goes from low to medium."""
    high_from: float = Field(0.7, lt=1)
    """The `p_active_7d` at which the engagement level goes from medium to high."""
    examples: int = Field(100_000, ge=100)
    """How many past mornings of single learners the re-engagement model learns from."""
    slots_per_day: int = Field(8, ge=1)
    """Send times divide each weekday into this many equal slots, of whole hours."""

    @field_validator("slots_per_day")
    @classmethod
    def _divides_the_day(cls, slots: int) -> int:
        if 24 % slots:
            raise ValueError("it must divide 24")
        return slots

    @model_validator(mode="after")
    def _levels_rise(self) -> Self:
        if not self.low_from < self.medium_from < self.high_from:
            raise ValueError("low_from, medium_from and high_from must rise in that order")
        return self
