"""Snapshots of new learners as the sequences that the networks read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from learnloop_ml.churn.encoding import Scaling
from learnloop_ml.churn.settings import ChurnSettings

if TYPE_CHECKING:
    from learnloop_ml.churn.networks import Trained

DAYS = 7
NETWORKS = ("lstm", "lstm_with_embedding", "parallel_lstm")
BATCH_SIZE, EPOCHS, MIN_STEPS = 128, 12, 100
INPUTS_STEP = 16
"""Inputs are padded to a multiple of this, so that the validation fit and the refit share one compiled program."""


def steps_wanted(learners: int) -> int:
    return max(MIN_STEPS, EPOCHS * learners // BATCH_SIZE)


@dataclass(frozen=True)
class Sequences:
    """Gives each row the output of its own day, which depends on that learner's rows up to that day."""

    scaling: Scaling
    trained: "Trained"
    types: list[str]

    @classmethod
    def fit(
        cls, rows: pl.DataFrame, features: Sequence[str], types: list[str], settings: ChurnSettings, seed: int
    ) -> Self:
        """`rows` has all seven days of each learner and, if there are `types`, their soft `memberships`."""
        from learnloop_ml.churn.networks import Trained  # JAX takes a second to import.

        # A network does its own adding up over days.
        scaling = Scaling.fit(rows, [name for name in features if not name.endswith(("_3d", "_total"))])
        learners = rows.unique("learner_id").sort("learner_id")
        targets = learners["memberships"].struct.unnest()[types].to_numpy() if types else np.ones((len(learners), 1))
        days, churned = _stack(rows, scaling), learners["label"].to_numpy()
        steps = min(settings.network_steps, steps_wanted(len(learners)))
        trained = Trained.fit(days, churned, targets, settings.network_width, steps, seed)
        return cls(scaling, trained, types)

    def outputs(self, rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Log-odds (network, row) and attention (type, row)."""
        log_odds, attention = self.trained(_stack(rows, self.scaling))
        day, learner = _places(rows)
        return log_odds[:, day, learner], attention[:, day, learner]

    def inferred_types(self, rows: pl.DataFrame) -> pl.Series:
        return pl.Series(self.types).gather(self.outputs(rows)[1].argmax(axis=0) if len(rows) else [])


@dataclass(frozen=True)
class Network:
    """One of the three, as a scorer."""

    sequences: Sequences
    name: str

    def log_odds(self, rows: pl.DataFrame) -> np.ndarray:
        return self.sequences.outputs(rows)[0][NETWORKS.index(self.name)].astype(float)


def _places(rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return rows["days_observed"].to_numpy() - 1, rows["learner_id"].rank("dense").to_numpy() - 1


def _stack(rows: pl.DataFrame, scaling: Scaling) -> np.ndarray:
    (day, learner), values = _places(rows), scaling(rows)
    inputs = values.shape[1]
    days = np.zeros((DAYS, learner.max() + 1, inputs + -inputs % INPUTS_STEP), np.float32)
    days[day, learner, :inputs] = values
    return days
