"""Settings of the interpreter, for the processes that learnloop starts."""

import atexit
import gc


def collect_less_garbage() -> None:
    """The libraries make millions of lasting objects, and going over them takes seconds as they load and at exit."""
    gc.set_threshold(100_000, 50, 20)
    atexit.register(gc.freeze)
