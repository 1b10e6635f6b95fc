"""Who will come back, and when to reach them."""

from learnloop.steps import Fit, Step

STEPS: list[Fit | Step] = []
