"""Turns intake, the dbt models and the steps of each area into Dagster assets, and runs them."""
