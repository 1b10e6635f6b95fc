from learnloop_ml.core.settings import Section


class ChurnSettings(Section):
    """Who will leave, and why."""
