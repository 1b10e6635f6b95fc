"""What became of each row, and whether the tables can be trusted."""
