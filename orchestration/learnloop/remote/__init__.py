"""URLs, and the connections to databases and buckets."""
