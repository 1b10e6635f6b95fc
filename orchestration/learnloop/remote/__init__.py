"""Connections to databases and buckets. Only this package ever holds a password."""
