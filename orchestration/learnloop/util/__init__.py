"""Plumbing that knows nothing of the product: files, frames, databases, digests and errors."""
