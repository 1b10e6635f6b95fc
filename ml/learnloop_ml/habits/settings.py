from learnloop_ml.core.settings import Section


class HabitsSettings(Section):
    """How habits form, and how they lead to contracts."""
