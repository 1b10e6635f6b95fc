from learnloop_ml.core.settings import Section


class IntakeSettings(Section):
    """How the files are read."""

    learner_attributes: list[str] = []
    """Further columns of `learners` that models may use. Name only what is known at sign-up."""
