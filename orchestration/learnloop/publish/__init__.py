"""The outputs, where others can use them: in PostgreSQL, in a bucket, and as DuckDB views."""
