from learnloop_ml.core.settings import Section


class RecommendSettings(Section):
    """What each learner should see next."""
