"""Turns the files in DATA into typed raw tables."""
