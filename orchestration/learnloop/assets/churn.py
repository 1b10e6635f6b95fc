"""Who will leave, and why."""

from learnloop.steps import Fit, Step

STEPS: list[Fit | Step] = []
