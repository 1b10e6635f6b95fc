"""Cleans the home at the start of every whole run."""
