"""What every LightGBM model shares."""

REPEATABLE = {"deterministic": True, "force_col_wise": True, "verbose": -1}
"""Two fits with one seed then give the same trees, however many threads they have."""
