"""The types that new learners fall into."""
