import sys
from argparse import Namespace
from pathlib import Path

import polars as pl

from learnloop.cli.backtests import run_backtest
from learnloop.home import Home
from learnloop.util.errors import UserError
from learnloop.util.terminal import show


def main(options: Namespace) -> int:
    home = Home(options.home)
    data = options.data or home.data()
    if isinstance(data, Path) and not data.is_dir():
        raise UserError(f"There is no folder {data}.")
    backtest = run_backtest(
        home,
        data,
        options.as_of,
        options.runs,
        options.every,
        options.only,
        options.overrides,
        options.config,
        lambda text: print(text, file=sys.stderr),
    )
    fits = backtest.results.filter(state="ran").sort("step", "as_of")
    failures = backtest.results.filter(state="failed")
    plain = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True, "tbl_formatting": "NOTHING"}
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=4, **plain):  # type: ignore[arg-type]
        print(fits.select("step", "as_of", "trained_as_of", "winner", "metric", "score", "baseline_score"))
        if backtest.outcomes is not None:
            print(f"\n{backtest.outcomes.drop('known_on', 'brier', 'calibration_error')}")
    show(f"{row['step']} failed as of {row['as_of']}: {row['reason']}" for row in failures.to_dicts())
    print(f"\nResults: {backtest.folder}")
    return int(not failures.is_empty())
