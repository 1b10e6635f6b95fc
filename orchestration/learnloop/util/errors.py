class UserError(Exception):
    """A problem that the user can mend. The message is one clear sentence, shown without a traceback.

    Dagster's log, the report and alerts are never erased. So where the message quotes the data, and may thus name a
    learner, `safe` says the same without the quotation.
    """

    def __init__(self, message: str, safe: str | None = None) -> None:
        super().__init__(message)
        self.safe = safe or message
