"""What each learner should see next."""

from learnloop.steps import Fit, Step

STEPS: list[Fit | Step] = []
