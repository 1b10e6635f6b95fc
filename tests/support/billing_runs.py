"""Reads billing exports alone, so that several kinds can share one run."""

import polars as pl

from learnloop.home import Home
from learnloop.intake.load import load_raw_tables
from learnloop.settings.loading import load_settings
from learnloop.util.shipped import EXAMPLES


def raw_contracts(folder, files, mapping="none"):
    """The raw contracts that a shipped mapping makes of files, given as text by name."""
    (data := folder / "data").mkdir(parents=True)
    for name, text in files.items():
        (data / name).write_text(text, encoding="utf-8")
    home = Home(folder / "home")
    load_raw_tables(data, home, load_settings(EXAMPLES / f"{mapping}.toml"))
    assert pl.read_parquet(home.outputs / "rejected_rows.parquet").rows() == []
    return pl.read_parquet(home.raw / "contracts.parquet").drop("period_starts_at", "trial_ends_at")
