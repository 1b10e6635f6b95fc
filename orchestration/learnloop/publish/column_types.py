"""The PostgreSQL type of each column of an output, and its values in that type's form."""

from collections.abc import Mapping

import polars as pl
import pyarrow as pa

TYPES: dict[str, pl.DataType] = {
    "text": pl.String(),
    "boolean": pl.Boolean(),
    "bigint": pl.Int64(),
    "real": pl.Float32(),
    "double precision": pl.Float64(),
    "date": pl.Date(),
    "timestamp without time zone": pl.Datetime("us"),
    "timestamp with time zone": pl.Datetime("us", "UTC"),
    "interval": pl.Duration("us"),
    "bytea": pl.Binary(),
}
IN_ARRAYS = ("text", "boolean", "bigint", "real", "double precision")
FLOATS = ("real", "double precision")


def sql_type(kind: pl.DataType, present: str | None = None) -> str:
    """A column keeps its `present` type if that holds the values, since a view on it would stop any change."""
    if present and (kind == pl.Null or (present in FLOATS and kind.is_numeric())):
        return present
    if isinstance(kind, pl.List | pl.Array) and (inner := sql_type(kind.inner)) in IN_ARRAYS:  # type: ignore[arg-type]
        return f"{inner}[]"
    if kind.is_nested():
        return "jsonb"
    if kind.is_integer():
        return "bigint"
    if kind.is_decimal():
        return "numeric"
    if isinstance(kind, pl.Datetime):
        return "timestamp with time zone" if kind.time_zone else "timestamp without time zone"
    return next((name for name, known in TYPES.items() if known.base_type() == kind.base_type()), "text")


def for_copy(rows: pl.DataFrame, types: Mapping[str, str]) -> pa.Table:
    """Binary COPY converts nothing, so each column must have exactly the table's type."""
    return rows.select(_converted(name, types[name]) for name in rows.columns).to_arrow(
        compat_level=pl.CompatLevel.oldest()
    )


def _converted(name: str, kind: str) -> pl.Expr:
    column = pl.col(name)
    # PostgreSQL's text cannot hold the character 0.
    if kind == "text":
        return column.cast(pl.String).str.replace_all("\0", "", literal=True)
    if kind == "jsonb":
        encoded = pl.struct(v=column).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
        cleaned = encoded.str.replace_all(r"\\u0000|(\\.)", "$1")
        # In binary, jsonb is its text after a byte that gives the format's version.
        return pl.when(column.is_not_null()).then("\x01" + cleaned).alias(name)
    if kind.endswith("[]"):
        return column.cast(pl.List(TYPES[kind.removesuffix("[]")]))
    return column if kind == "numeric" else column.cast(TYPES[kind])
