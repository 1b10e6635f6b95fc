"""What is asked of subscribers and trials: of whom, and what counts as the outcome."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

Question = Literal["renewal", "early_exit", "trial"]

HORIZON_DAYS = 30

IS_TRIAL = pl.col("contract_state") == "trial"
FACES_RENEWAL = (~IS_TRIAL & pl.col("renews") & pl.col("paid_until").is_not_null()).fill_null(False)
IS_DUE = FACES_RENEWAL & (pl.col("days_left") < HORIZON_DAYS)


@dataclass(frozen=True)
class Definition:
    subject: str
    population: pl.Expr
    label: pl.Expr
    begins_on: pl.Expr
    closes_on: pl.Expr
    """The first and the last day on which the outcome can fall. A grace period may follow."""
    outcome: pl.Expr
    """What the snapshots of one outcome have in common, besides the learner."""
    needs: str


DEFINITIONS: dict[Question, Definition] = {
    "renewal": Definition(
        "Not renewing",
        FACES_RENEWAL,
        # A long term shows in every snapshot, and its early weeks would drown those in which the choice is made.
        pl.when((pl.col("days_left") < 35) | (pl.col("days_left") // 7 % 8 == 0)).then("has_not_renewed"),
        pl.col("paid_until"),
        pl.col("paid_until"),
        pl.col("paid_until"),
        "a renewal whose grace period has passed",
    ),
    "early_exit": Definition(
        "Leaving before the paid time ends",
        ~IS_TRIAL,
        pl.when(~IS_DUE | ~pl.col("has_not_renewed")).then("has_left_30d"),
        pl.col("day"),
        pl.col("day") + pl.duration(days=HORIZON_DAYS - 1),
        pl.col("day").cast(pl.Int32) // HORIZON_DAYS,
        "subscribers who have been followed for 30 days and the grace period",
    ),
    "trial": Definition(
        "Trial conversion",
        IS_TRIAL,
        pl.col("has_converted"),
        pl.col("trial_ends_on"),
        pl.col("trial_ends_on"),
        pl.col("trial_ends_on"),
        "a trial (trial_ends_at in learners) whose grace period has passed",
    ),
}
