"""The true parameters of the simulated business."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Plan:
    name: str
    months: int
    price: float
    appeal: float
    """Its utility at a price of zero."""


@dataclass(frozen=True)
class Truth:
    """Effects are in log-odds. The defaults reproduce published trial figures of a children's maths subscription."""

    trial_days: int = 15
    plans: tuple[Plan, ...] = (Plan("monthly", 1, 39, 0.4), Plan("quarterly", 3, 99, 1.0), Plan("annual", 12, 299, 2.0))
    price_sensitivity: float = 0.01
    summer_discount: float = 0.3

    session_base: float = -1.97
    learner_sd: float = 2.16
    stock_half_life_days: float = 14
    stock_effect: float = 0.8
    """The height at which the habit curve levels off."""
    stock_scale: float = 5
    recency_effect: float = -1.41
    """The depth that a long absence reaches."""
    recency_scale: float = 3
    tenure_effect: float = -3.0
    """How far the first enthusiasm fades."""
    tenure_scale: float = 60
    weekday_effects: tuple[float, ...] = (0.2, 0.2, 0.15, 0.1, -0.2, -0.35, -0.1)
    game_base: float = 1.1
    return_chance: float = 0.2
    """That a visit sets off another on the same day."""

    subscribe_base: float = -5.57
    subscribe_per_session: float = 0.38
    renew_base: float = 0.0
    renew_per_stock: float = 0.16
    loyalty_sd: float = 0.7
    sibling_effect: float = -1.5
    """On renewing, of a sibling's decision to leave in the last 90 days."""
    late_renewal_share: float = 0.08
    daily_comeback_chance: float = 0.0004

    campaign_days: int = 180
    """A campaign writes every Monday of these last days to its learners who have access."""
    message_effect: float = 0.6
    """On a session, from that Monday to the Wednesday."""
    open_chance: float = 0.35
    click_chance: float = 0.2
    """Once a message is open."""

    better_cohort_days: int = 0
    """Those who signed up in these last days have `better_cohort_effect` on renewing."""
    better_cohort_effect: float = 0
    sprinter_share: float = 0
    """Of learners who come eagerly in their first week, and seldom in their second."""
    late_starter_share: float = 0
    """Of learners who do the opposite."""
    welcome_days: int = 0
    """The households that signed up in these last days are split at random, and half get a welcome campaign."""
    welcome_effect: float = 0
    """On a session during the trial."""

    def habit(self, stock: np.ndarray) -> np.ndarray:
        return self.stock_effect * -np.expm1(-stock / self.stock_scale)

    def absence(self, days_since_activity: np.ndarray) -> np.ndarray:
        return self.recency_effect * -np.expm1(-(days_since_activity - 1) / self.recency_scale)

    def pacing(self, pace: np.ndarray, tenure_days: np.ndarray) -> np.ndarray:
        """`pace` is 1 for a sprinter, -1 for a late starter and otherwise 0."""
        return 4.5 * pace * np.select([tenure_days < 7, tenure_days < 14], [1, -1], 0)

    def fading(self, tenure_days: np.ndarray) -> np.ndarray:
        return self.tenure_effect * -np.expm1(-tenure_days / self.tenure_scale)
