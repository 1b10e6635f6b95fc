"""Whom to contact, and whether it helped."""

from learnloop.steps import Fit, Step

STEPS: list[Fit | Step] = []
