from pydantic import Field

from learnloop_ml.core.settings import Section


class WorklistSettings(Section):
    """Who is put on the work list."""

    notice_days: int = Field(14, ge=1)
    """A renewal at risk, or a cancellation, is listed this many days before the paid time ends."""
    least_risk: float = Field(0.25, ge=0, le=1)
    """A renewal is listed from this chance of losing it."""
