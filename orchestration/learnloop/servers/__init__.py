"""Starts and stops Dagster, MLflow and Celery workers for a home."""
