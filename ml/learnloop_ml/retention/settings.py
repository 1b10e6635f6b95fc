from typing import Literal

from pydantic import Field

from learnloop_ml.core.settings import Section


class RetentionSettings(Section):
    """How many subscribers remain, and what they are worth."""

    discount_rate: float = Field(0.1, gt=0, le=10)
    """The yearly rate at which later payments are discounted; 0.1 is 10%."""
    margin: float = Field(1.0, ge=0, le=1)
    """The share of each payment that counts as value."""
    interval: float = Field(0.9, gt=0, lt=1)
    """The probability that the intervals of curves and forecasts cover."""
    assumed_monthly_renewal: float = Field(0.8, gt=0, lt=1)
    """The share taken to renew a first monthly term, on a plan with too few renewals of its own to tell."""
    assumed_annual_renewal: float = Field(0.5, gt=0, lt=1)
    """The same for a first annual term. Other lengths lie on the line through the two, in log-odds and log length."""
    covariates: list[Literal["trial_active_days", "age", "is_promotion"]] = ["trial_active_days", "age", "is_promotion"]
    """What may shift a subscriber's churn. A plan uses them only if they improve its held-out forecast."""
