"""Loads the table `launches` into Parquet files with dlt's fastest backend. It runs in an environment of its own."""

import os
import sys
from pathlib import Path

folder, return_type = Path(sys.argv[1]), sys.argv[2]
os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "DLT_DATA_DIR": str(folder / "state")}

import dlt  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402
from dlt.sources.sql_database import sql_table  # noqa: E402

url = os.environ["BENCHMARK_URL"]
launches = sql_table(
    url, "launches", backend="connectorx", backend_kwargs={"conn": url, "return_type": return_type}, chunk_size=250_000
)
pipeline = dlt.pipeline("benchmark", destination=dlt.destinations.filesystem((folder / "out").as_uri()))
pipeline.run(launches, loader_file_format="parquet")
print(sum(pq.read_metadata(path).num_rows for path in folder.glob("out/*/launches/*.parquet")))
