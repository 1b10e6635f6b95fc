from learnloop_ml.core.settings import Section


class TimingSettings(Section):
    """Who will come back, and when to reach them."""
