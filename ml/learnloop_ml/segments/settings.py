from learnloop_ml.core.settings import Section


class SegmentsSettings(Section):
    """The types that new learners fall into."""
