"""How many subscribers remain, and what they are worth."""

from learnloop.steps import Fit, Step

STEPS: list[Fit | Step] = []
