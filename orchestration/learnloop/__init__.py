"""The learnloop application: intake, dbt, Dagster, MLflow, the report and the command line."""

import os

# Set before any of these libraries is imported, here and in every process that this one starts.
os.environ.update(
    DAGSTER_DISABLE_TELEMETRY="1",
    DBT_SEND_ANONYMOUS_USAGE_STATS="false",
    MLFLOW_DISABLE_TELEMETRY="true",
    DO_NOT_TRACK="1",
    # MLflow would fetch a list of language models, and copy the working folder's lock file into each saved model.
    MLFLOW_MODEL_CATALOG_URI="",
    MLFLOW_UV_AUTO_DETECT="false",
)
