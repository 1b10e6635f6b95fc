from learnloop_ml.core.settings import Section


class RetentionSettings(Section):
    """How many subscribers remain, and what they are worth."""
