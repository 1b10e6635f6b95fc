from pydantic import Field

from learnloop_ml.core.settings import Section


class ChurnSettings(Section):
    """Who will leave, and why."""

    min_outcomes: int = Field(30, ge=5)
    """With fewer learners than this on either side of an outcome, everyone gets the base rate."""
    max_rows: int = Field(30_000, ge=1000)
    """Regressions and trees learn from at most this many snapshots. The commoner outcome is thinned first."""
    max_new_learners: int = Field(21_000, ge=100)
    """The model of new learners learns from a sample of at most this many."""
    half_life_days: float = Field(180, ge=7)
    """A snapshot's weight in training halves with this much age."""
    network_width: int = Field(32, ge=4)
    """The size of each LSTM's state."""
    network_steps: int = Field(300, ge=0)
    """The most batches that the LSTMs train on. 0 leaves them out, and with them the inferred type."""
