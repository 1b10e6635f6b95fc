"""A table's files into one raw table."""
