"""Where the input is, and whether it has changed."""
