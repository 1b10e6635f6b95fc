"""Next-day log loss on the last days of a real log: the habit model, a logistic regression and LightGBM.

learnloop run DATA --home HOME --only habits
python -m benchmarks.habit_next_day HOME [DAYS_BACK...]     each DAYS_BACK starts a window of 28 days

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


def boosted(train: pl.DataFrame, validation: pl.DataFrame) -> np.ndarray:
    """The number of trees is chosen on the last earlier days, and then all of them are used."""
    day = pl.col("day")
    columns = [*daily_inputs(train), day, day.dt.weekday().alias("weekday"), day.dt.ordinal_day().alias("season")]
    categories = [number for number, kind in enumerate(train.select(columns).dtypes) if kind == pl.Categorical]

    def arrays(rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        inputs = rows.select(columns).select(pl.all().to_physical().cast(pl.Float32))
        return inputs.to_numpy(), rows["is_active"].to_numpy()

    is_last = day > day.max() - WINDOW / 2
    inputs, outcomes = arrays(train.filter(is_last))
    trees = LGBMClassifier(n_estimators=300, verbose=-1, n_jobs=1).fit(
        *arrays(train.filter(~is_last)),
        eval_X=inputs,
        eval_y=outcomes,
        categorical_feature=categories,
        callbacks=[early_stopping(20, verbose=False)],
    )
    trees = LGBMClassifier(n_estimators=trees.best_iteration_, verbose=-1, n_jobs=1)
    return expit(
        trees.fit(*arrays(train), categorical_feature=categories).booster_.predict(
            arrays(validation)[0], raw_score=True
        )
    )


def compare(days: pl.DataFrame, days_back: int) -> None:
    cut = days["day"].max() + timedelta(1 - days_back)
    days = days.filter(pl.col("day") < cut + WINDOW)
    is_later = days["day"] >= cut
    train, validation = days.filter(~is_later), days.filter(is_later)
    print(f"From {cut}: {len(validation):,} days scored, {len(train):,} fitted")

    def show(name: str, probabilities: np.ndarray | pl.Series, started: float) -> None:
        loss = log_loss(validation["is_active"], probabilities)
        print(f"  {name:22}{loss:.4f}{time.process_time() - started:8.1f} CPU s")

    started = time.process_time()
    session = DailyEquation.fit(train, "is_active", daily_inputs(days))
    show("habit model", session.follow(days)["chance"].filter(is_later), started)
    started = time.process_time()
    show("logistic regression", Regression.fit(train, "is_active", session.layout).probabilities(validation), started)
    started = time.process_time()
    show("LightGBM", boosted(train, validation), started)


if __name__ == "__main__":
    tables, _ = open_tables(sys.argv[1])
    all_days = numbered(tables["habit_days"], numbered_learners(tables)).drop_nulls("is_active")
    for back in sys.argv[2:] or [WINDOW.days]:
        compare(sample_learners(all_days, MOST_DAYS, 0), int(back))
