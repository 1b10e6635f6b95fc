"""One module per area, each with a list `STEPS`. A step imports its models itself, since every run loads them all."""

from importlib import import_module

from learnloop import AREAS
from learnloop.steps import Fit, Step


def steps_by_area() -> dict[str, list[Fit | Step]]:
    return {area: import_module(f"{__name__}.{area}").STEPS for area in AREAS if area != "features"}
