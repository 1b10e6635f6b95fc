"""The types that new learners fall into."""

from learnloop.steps import Fit, Step

STEPS: list[Fit | Step] = []
