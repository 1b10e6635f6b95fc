"""The code version of the raw tables."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from learnloop.settings import schema
from learnloop.util import ids
from learnloop.util.digests import digest, source_digest


@cache
def intake_code_version() -> str:
    """Parts that other code made may differ, and DuckDB's hashes change between its versions."""
    own = [path for ending in ("py", "sql") for path in Path(__file__).parent.rglob(f"*.{ending}")]
    return digest(version("duckdb"), source_digest([*own, Path(schema.__file__), Path(ids.__file__)]))
