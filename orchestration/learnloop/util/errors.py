class UserError(Exception):
    """A problem that the user can mend. The message is one clear sentence, shown without a traceback."""
