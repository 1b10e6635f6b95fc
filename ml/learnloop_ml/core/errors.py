class NotEnoughData(Exception):
    """The data cannot support a model. The message says what is needed, and a run reports it as a skip."""


class DidNotConverge(Exception):
    """An optimiser stopped short of an optimum."""
