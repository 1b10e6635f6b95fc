from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Made = TypeVar("Made")


class NotEnoughData(Exception):
    """The data cannot support a model. The message says what is needed, and a run reports it as a skip."""


class DidNotConverge(Exception):
    """An optimiser stopped short of an optimum."""


def if_supported(make: Callable[Arguments, Made], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Made | None:
    """None where the data cannot support it."""
    try:
        return make(*args, **kwargs)
    except NotEnoughData:
        return None
