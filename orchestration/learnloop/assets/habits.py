"""How habits form, and how they lead to contracts."""

from learnloop.steps import Fit, Step

STEPS: list[Fit | Step] = []
