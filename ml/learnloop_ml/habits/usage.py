"""The daily equations together, and what they say of each learner."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import polars as pl

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.habits.baseline import Regression
from learnloop_ml.habits.daily import DailyEquation
from learnloop_ml.habits.rows import in_parts, numbered, numbered_learners, with_ids
from learnloop_ml.habits.strength import habit_strength
from learnloop_ml.habits.susceptibility import habit_multipliers


@dataclass(frozen=True)
class UsageModel:
    session: DailyEquation
    """Whether the learner comes at all, which is the event that stock, streak and recency count."""
    completion: DailyEquation | None = None
    """Whether they then complete a session. In one logit, a few unfinished sessions would inflate the habit effect."""
    game: DailyEquation | None = None
    early: DailyEquation | None = None
    """The session equation as fitted on earlier days. Other models learn from its state."""
    regression: Regression | None = None
    """Gives the chance of a session where it won on later days."""
    formation: dict[str, list[float]] = field(default_factory=dict)
    habit_sd: list[float] | None = None
    """The spread of learners' multipliers of habit, with its band."""
    mean_strength: float = 0.0

    def parameters(self) -> dict[str, dict[str, list[float]]]:
        """By equation, the estimates and bands that are not of one equation's posterior alone."""
        correlation = self.game.correlation_with(self.session) if self.game else None
        return {
            "session": self.formation | ({"habit_sd": self.habit_sd} if self.habit_sd else {}),
            "game": {"session_correlation": correlation} if correlation else {},
        }

    def equations(self) -> dict[str, DailyEquation]:
        return {"session": self.session} | ({"game": self.game} if self.game else {})

    def probabilities(self, days: pl.DataFrame) -> np.ndarray:
        """The chance of a completed session on each day, from the days before it."""
        if self.regression:
            return self.regression.probabilities(days)
        equations = [self.session, *([self.completion] if self.completion else [])]
        return np.prod([equation.follow(days)["chance"].to_numpy() for equation in equations], axis=0)

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        learners = numbered_learners(tables)
        parts = [self._predict(tables, part, as_of) for part in in_parts(learners)]
        return {name: with_ids(pl.concat(part[name] for part in parts), learners) for name in parts[0]}

    def _predict(self, tables: Tables, learners: pl.DataFrame, as_of: date) -> dict[str, pl.DataFrame]:
        days, ids = numbered(tables["habit_days"], learners), learners.select("learner_id", "learner")
        renamed = {"streak": "latest_streak", "recency": "days_since_activity", "lifetime": "tenure_days"}
        snapshots = numbered(tables["learner_snapshots"].select("learner_id", "day", "usage_stock", **renamed), ids)

        def states(equation: DailyEquation, mornings: pl.DataFrame, followed: pl.DataFrame) -> pl.DataFrame:
            return equation.effects_on(mornings, followed).select(
                "learner", "day", habit_strength(equation, mornings), "learner_effect", "learner_effect_sd"
            )

        with_access = days.join(days.filter(day=as_of), "learner", "semi", maintain_order="left")
        probabilities = with_access.select("learner", "day").with_columns(
            p_session_tomorrow=self.probabilities(with_access)
        )
        if self.game:
            games = self.game.follow(self.session.with_effect(with_access))
            probabilities = probabilities.with_columns(p_game_given_session=games["chance"])
        today = states(self.session, snapshots.filter(day=as_of), self.session.follow(days))
        today = today.with_columns(habit_multiplier=1.0)
        if self.habit_sd and self.habit_sd[1] > 0:
            today = today.update(habit_multipliers(self.session, days, self.habit_sd[0], self.mean_strength), "learner")
            today = today.with_columns(pl.col("habit_strength") * pl.col("habit_multiplier"))
        predictions = {
            "usage_habits": today.join(probabilities, ["learner", "day"], "left", maintain_order="left").drop("day")
        }
        if self.early:
            followed = self.early.follow(days)
            predictions["habit_snapshots"] = states(self.early, snapshots, followed)
            mornings = numbered(tables["choice_occasions"].select("learner_id", "day", "lifetime").unique(), ids)
            predictions["choice_states"] = self.early.effects_on(mornings, followed).drop("lifetime")
        return predictions
