"""Forecast total MRR three months ahead from past days, beside "no change" and statsforecast's AutoETS.

    python -m benchmarks.mrr_forecast DATA 2021-06-01 --days 12

The days are a month apart. DATA must reach three months and a grace period past the last.
"""

import argparse
import json
import subprocess
import tempfile
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from benchmarks.harness import peer_python
from learnloop.defs.run import run_pipeline
from learnloop.home import Home
from learnloop.notebook import open_tables

MONTHS = 3
AUTO_ETS = """
import json, sys, numpy
from statsforecast.models import AutoETS
histories = [numpy.array(each) for each in json.load(sys.stdin)]
print(json.dumps([AutoETS(season_length=12).forecast(each, h=int(sys.argv[1]))["mean"][-1] for each in histories]))
"""


def forecast_from(home: Home, day: date) -> dict[str, object]:
    """The product's forecast, and the history that was known on that morning."""
    run_pipeline(home, day, ["retention"])
    tables, _ = open_tables(home.root)
    forecast = tables["business_forecast"].collect().row(MONTHS - 1, named=True)
    # The peers get the history both with and without those in their grace period, who make it end on a rise.
    history = tables["mrr_movements"].collect()
    return {
        "day": day,
        "ends_on": forecast["ends_on"],
        "learnloop": forecast["mrr"],
        "lower": forecast["mrr_lower"],
        "upper": forecast["mrr_upper"],
        "no_change": history["closing"][-1],
        "no_change_paid": history["paid_mrr"][-1],
        "closing": history["closing"].to_list(),
        "paid": history["paid_mrr"].to_list(),
    }


def auto_ets(histories: list[list[float]]) -> pl.Series:
    command = [str(peer_python("statsforecast", ["statsforecast"])), "-c", AUTO_ETS, str(MONTHS)]
    printed = subprocess.run(command, input=json.dumps(histories), capture_output=True, text=True, check=True).stdout
    return pl.Series(json.loads(printed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("first_day", type=date.fromisoformat, help="the first of a month")
    parser.add_argument("--days", type=int, default=12)
    args = parser.parse_args()
    days = pl.date_range(args.first_day, args.first_day + timedelta(31 * args.days), "1mo", eager=True)[: args.days]
    with tempfile.TemporaryDirectory() as folder:
        home = Home(folder)
        home.remember(args.data)
        rows = pl.DataFrame([forecast_from(home, day) for day in days])
        run_pipeline(home, None, ["retention"])
        changes = open_tables(folder)[0]["mrr_changes"].collect()
    actual = [float(changes.filter(pl.col("day") < day)["mrr_change"].sum()) for day in rows["ends_on"]]
    peers = auto_ets([*rows["closing"].to_list(), *rows["paid"].to_list()])
    rows = rows.with_columns(actual=pl.Series(actual), auto_ets=peers[: len(rows)], auto_ets_paid=peers[len(rows) :])
    methods = pl.col("learnloop", "no_change", "no_change_paid", "auto_ets", "auto_ets_paid")
    errors = (methods / pl.col("actual") - 1) * 100
    is_covered = pl.col("actual").is_between("lower", "upper").alias("is_covered")
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=2, tbl_hide_column_data_types=True):
        print("Error in per cent", rows.select("day", "actual", "lower", "upper", errors, is_covered), sep="\n")
        print("Mean absolute error, and days covered", rows.select(errors.abs().mean(), is_covered.sum()), sep="\n")


if __name__ == "__main__":
    main()
