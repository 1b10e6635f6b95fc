from datetime import date
from typing import Annotated

from pydantic import Field

from learnloop_ml.core.settings import Section


class HabitsSettings(Section):
    """How habits form, and how they lead to contracts."""

    history_days: int = Field(1096, ge=28, le=3660)
    """The curves are learnt from this many days before the as-of day."""
    held_out_days: int = Field(28, ge=1)
    """The last days, on which the models are compared; at most a quarter of the log."""
    unseen_days: int = Field(45, ge=1)
    """The curves whose state other models learn from see the earlier half of what precedes these last days."""
    max_learner_days: int = Field(4_000_000, ge=1000)
    """Above this, the daily equations are fitted on a random sample of learners. All learners are scored."""
    max_occasions: int = Field(200_000, ge=1000)
    """Above this, contract choice is fitted on a random sample of learners."""
    price_changes: list[Annotated[float, Field(gt=-1)]] = [-0.1, 0.1]
    """What-if: changes of price, as shares of today's."""
    extra_trial_days: list[Annotated[int, Field(ge=1, le=365)]] = [7, 15]
    """What-if: days added to the trial."""

    study_trial_days: int | None = Field(None, ge=1)
    """The descriptive study keeps only learners whose trial had this length."""
    study_single_child: bool = False
    """The study keeps only learners who are alone in their household."""
    study_min_age: int | None = None
    """The study leaves out learners known to be younger at sign-up."""
    study_max_age: int | None = None
    """The study leaves out learners known to be older at sign-up."""
    study_from: date | None = None
    """The study leaves out learners who signed up earlier."""
    study_until: date | None = None
    """The study leaves out learners who signed up on this day or later."""
