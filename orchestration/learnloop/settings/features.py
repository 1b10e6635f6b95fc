from datetime import date

from pydantic import Field

from learnloop_ml.core.settings import Section


class FeatureSettings(Section):
    """The definitions behind the feature tables."""

    grace_days: int = Field(14, ge=0)
    """A new term that starts within this many days of the end of paid time continues the spell."""
    contracts_from: date | None = None
    """The day on which the export of payments begins, if subscribers came before it. Their first rows are renewals."""
    auto_renew_is_as_bought: bool = False
    """`auto_renew` is what it was when the term was bought, and no cancellation changes it. Only then is it used."""
    visit_gap_minutes: int = Field(30, ge=1)
    """A pause of this length starts a new visit."""
    max_session_minutes: int = Field(180, ge=1)
    """A session or launch that lasts longer was left open, and is cut off here."""
    stock_half_life_days: float = Field(14, ge=7, le=365)
    """Each active day adds 1 to the usage stock, which halves in this many days."""
    use_is_free: bool = False
    """Learners have access every day from sign-up, with or without a contract."""
    min_age: int = 2
    """A lower age at sign-up is implausible, and becomes unknown."""
    max_age: int = 100
    """A higher age at sign-up is implausible, and becomes unknown."""
    snapshot_weeks: int = Field(78, ge=1)
    """How many weekly snapshots of the past the risk models learn from."""
