"""Tells the operator how a home is doing."""
