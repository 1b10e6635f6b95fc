from learnloop_ml.core.settings import Section


class OutreachSettings(Section):
    """Whom to contact, and whether it helped."""
