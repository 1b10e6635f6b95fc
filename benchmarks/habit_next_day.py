"""Next-day log loss on the last days of a real log: the habit model, a logistic regression and LightGBM.

learnloop run DATA --home HOME --only habits
python benchmarks/habit_next_day.py HOME [DAYS_BACK...]     each DAYS_BACK starts a window of 28 days

All are fitted on every day before the window and see the same inputs. Above a million days, learners are sampled.
"""

import sys
import time
from datetime import timedelta

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier, early_stopping
from scipy.special import expit

from learnloop.notebook import open_tables
from learnloop_ml.core.metrics import log_loss
from learnloop_ml.habits.baseline import Regression
from learnloop_ml.habits.daily import DailyEquation
from learnloop_ml.habits.rows import numbered, numbered_learners, sample_learners
from learnloop_ml.habits.usage_fit import daily_inputs

WINDOW, MOST_DAYS = timedelta(28), 1_000_000


def boosted(earlier: pl.DataFrame, later: pl.DataFrame) -> np.ndarray:
    """The number of trees is chosen on the last earlier days, and then all of them are used."""
    day = pl.col("day")
    columns = [*daily_inputs(earlier), day, day.dt.weekday().alias("weekday"), day.dt.ordinal_day().alias("season")]
    categories = [number for number, kind in enumerate(earlier.select(columns).dtypes) if kind == pl.Categorical]

    def arrays(rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        inputs = rows.select(columns).select(pl.all().to_physical().cast(pl.Float32))
        return inputs.to_numpy(), rows["is_active"].to_numpy()

    is_last = day > day.max() - WINDOW / 2
    inputs, outcomes = arrays(earlier.filter(is_last))
    trees = LGBMClassifier(n_estimators=300, verbose=-1, n_jobs=1).fit(
        *arrays(earlier.filter(~is_last)),
        eval_X=inputs,
        eval_y=outcomes,
        categorical_feature=categories,
        callbacks=[early_stopping(20, verbose=False)],
    )
    trees = LGBMClassifier(n_estimators=trees.best_iteration_, verbose=-1, n_jobs=1)
    return expit(
        trees.fit(*arrays(earlier), categorical_feature=categories).booster_.predict(arrays(later)[0], raw_score=True)
    )


def compare(days: pl.DataFrame, days_back: int) -> None:
    cut = days["day"].max() + timedelta(1 - days_back)
    days = days.filter(pl.col("day") < cut + WINDOW)
    is_later = days["day"] >= cut
    earlier, later = days.filter(~is_later), days.filter(is_later)
    print(f"From {cut}: {len(later):,} days scored, {len(earlier):,} fitted")

    def show(name: str, chances: np.ndarray | pl.Series, started: float) -> None:
        print(f"  {name:22}{log_loss(later['is_active'], chances):.4f}{time.process_time() - started:8.1f} CPU s")

    started = time.process_time()
    session = DailyEquation.fit(earlier, "is_active", daily_inputs(days))
    show("habit model", session.follow(days)["chance"].filter(is_later), started)
    started = time.process_time()
    show("logistic regression", Regression.fit(earlier, "is_active", session.layout).chances(later), started)
    started = time.process_time()
    show("LightGBM", boosted(earlier, later), started)


if __name__ == "__main__":
    tables, _ = open_tables(sys.argv[1])
    all_days = numbered(tables["habit_days"], numbered_learners(tables)).drop_nulls("is_active")
    for back in sys.argv[2:] or [WINDOW.days]:
        compare(sample_learners(all_days, MOST_DAYS, 0), int(back))
