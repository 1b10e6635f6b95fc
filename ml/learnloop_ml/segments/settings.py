from pydantic import Field

from learnloop_ml.core.settings import Section


class SegmentsSettings(Section):
    """The types that new learners fall into."""

    min_types: int = Field(3, ge=2)
    """The fewest types among those who came. Left alone, the silhouette prefers a split too coarse to act on."""
    max_types: int = Field(6, ge=2, le=12)
    """Each step of the clustering tries from 2 clusters up to this many."""
    fortnights: int = Field(3, ge=1, le=26)
    """Learners are followed from type to type for this many fortnights from sign-up."""
    core_share: float = Field(0.1, gt=0, lt=1)
    """The network's core is this share of the learners with friends, taken from the best connected."""
    max_learners: int = Field(20_000, ge=100)
    """The types are found in a sample of this many learners, and then given to all."""
