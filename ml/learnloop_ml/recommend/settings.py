from pydantic import Field

from learnloop_ml.core.settings import Section


class RecommendSettings(Section):
    """What each learner should see next."""

    window_days: int | None = Field(None, ge=1)
    """A recommendation succeeds if it is launched within this many days. By default, the sparser the log the longer."""
    training_learners: int = Field(3000, ge=100)
    """The blenders learn from at most this many learners' windows. More is slower and a little more accurate."""
    offer_uncatalogued: bool = False
    """Also recommend items that the launches name and the content table lacks, which may be unpublished."""
