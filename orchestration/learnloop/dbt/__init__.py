"""Builds the feature tables with dbt."""
