"""numba, with its cache wherever there is somewhere to keep one."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """A decorator that compiles a function to run without the interpreter's lock. `options` are those of `njit`."""

    def compiled(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:
            # Neither the install nor the user's folders can be written to.
            return cast(Function, numba.njit(nogil=True, **options)(function))

    return compiled
