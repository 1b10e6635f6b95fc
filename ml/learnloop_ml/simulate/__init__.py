"""A simulated learning subscription whose true parameters are known."""
