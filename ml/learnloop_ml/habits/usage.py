"""The session and game equations: fitting them, judging them on later days, and scoring learners."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.metrics import calibration_table, log_loss, probability_metrics
from learnloop_ml.core.report import Candidate, Model, Report, Tables, Trial
from learnloop_ml.habits.baseline import Regression
from learnloop_ml.habits.daily import DailyEquation
from learnloop_ml.habits.outputs import curve_table
from learnloop_ml.habits.rows import attribute_names, in_chunks, numbered, numbered_learners, sample_learners, with_ids
from learnloop_ml.habits.settings import HabitsSettings
from learnloop_ml.habits.strength import formation_in_words, habit_formation, habit_strength
from learnloop_ml.habits.terms import COUNTS

OURS, BASELINE = "gaussian_process", "logistic_regression"
SIDE_FIT_DAYS, BASELINE_DAYS, DAYS_AT_ONCE = 1_000_000, 200_000, 1_000_000


@dataclass(frozen=True)
class UsageModel:
    session: DailyEquation
    game: DailyEquation | None = None
    early: DailyEquation | None = None
    """The session equation as fitted on the days before `early_until`. Other models learn from its state."""
    early_until: date | None = None
    regression: Regression | None = None
    """Gives the chance of a session where it won on later days."""
    formation: dict[str, list[float]] = field(default_factory=dict)

    def equations(self) -> dict[str, DailyEquation]:
        return {"session": self.session} | ({"game": self.game} if self.game else {})

    def follow(self, days: pl.DataFrame) -> pl.DataFrame:
        followed = _follow(self.session, days)
        return followed.with_columns(chance=self.regression.chances(days)) if self.regression else followed

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        learners = numbered_learners(tables)
        days, ids = numbered(tables["habit_days"], learners), learners.select("learner_id", "learner")
        renamed = {"streak": "latest_streak", "recency": "days_since_activity", "lifetime": "tenure_days"}
        snapshots = numbered(tables["learner_snapshots"].select("learner_id", "day", "usage_stock", **renamed), ids)

        def states(equation: DailyEquation, mornings: pl.DataFrame, followed: pl.DataFrame) -> pl.DataFrame:
            return equation.effects_on(mornings, followed).select(
                "learner", "day", habit_strength(equation, mornings), "learner_effect", "learner_effect_sd"
            )

        def tomorrow(followed: pl.DataFrame, name: str) -> pl.DataFrame:
            return followed.filter(day=as_of).select("learner", pl.col("chance").alias(name))

        followed = self.follow(days)
        today = states(self.session, snapshots.filter(day=as_of), followed).drop("day")
        today = today.join(tomorrow(followed, "p_session_tomorrow"), "learner", "left", maintain_order="left")
        if self.game:
            played = _follow(self.game, days.filter(pl.col("has_game").is_not_null() | (pl.col("day") == as_of)))
            today = today.join(tomorrow(played, "p_game_given_session"), "learner", "left", maintain_order="left")
        predictions = {"usage_habits": today}
        if self.early:
            followed = _follow(self.early, days)
            predictions["habit_snapshots"] = states(self.early, snapshots, followed)
            mornings = numbered(tables["choice_occasions"].select("learner_id", "day", "lifetime").unique(), ids)
            predictions["choice_states"] = self.early.effects_on(mornings, followed).drop("lifetime")
        return {name: with_ids(table, learners) for name, table in predictions.items()}


def _follow(equation: DailyEquation, days: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(map(equation.follow, in_chunks(days, DAYS_AT_ONCE)))


def daily_inputs(days: pl.DataFrame) -> list[str]:
    return [*COUNTS, "contract_state", *attribute_names(days)]


def fit_usage(
    tables: Tables, as_of: date, settings: HabitsSettings, half_life_days: float = 14, seed: int = 0
) -> Report:
    """`tables` holds `habit_days` and `learners`; `half_life_days` is that of the usage stock."""
    recent = pl.col("day").is_between(as_of - timedelta(settings.history_days), as_of, "left")
    all_days = numbered(tables["habit_days"].filter(recent), numbered_learners(tables))
    days, inputs, notes = sample_learners(all_days, settings.max_learner_days, seed), daily_inputs(all_days), []
    if len(days) < len(all_days):
        notes.append(f"The curves rest on a random sample of learners: {len(days):,} of {len(all_days):,} days.")
    del all_days

    def fit_before(day: date, outcome: str = "has_session", most_days: int = len(days)) -> DailyEquation:
        return DailyEquation.fit(sample_learners(days.filter(pl.col("day") < day), most_days, seed), outcome, inputs)

    session = fit_before(as_of)
    model = UsageModel(session, formation=habit_formation(session, half_life_days, seed))
    notes.insert(0, formation_in_words(model.formation))
    try:
        model = replace(model, game=fit_before(as_of, "has_game"))
    except NotEnoughData:
        notes.append("The game equation is left out: it needs sessions with and without `played_game`.")
    for name, equation in model.equations().items():
        if terms := ", ".join(equation.layout.left_out):
            notes.append(f"The data cannot identify these terms of the {name} equation: {terms}.")

    span = (as_of - days.select(pl.col("day").filter("has_session").min()).item()).days
    with suppress(NotEnoughData):
        until = as_of - timedelta(min(settings.unseen_days, span // 2))
        model = replace(model, early=fit_before(until, most_days=SIDE_FIT_DAYS // 2), early_until=until)

    cut = as_of - timedelta(min(settings.held_out_days, span // 4))
    parameters = {"learner_days": len(days), "held_out_from": str(cut), "early_until": str(model.early_until)}
    scales = {
        f"{name}_{key}": value
        for name, equation in model.equations().items()
        for key, value in equation.layout.scales(equation.posterior).items()
    }
    curves = {"curves": curve_table(model.equations())}
    untried = Report(
        model, "log_loss", False, [Candidate(OURS, {}, scales)], OURS, None, None, parameters, curves, notes
    )
    days = sample_learners(days, SIDE_FIT_DAYS, seed)
    is_later = (days["day"] >= cut).to_numpy()
    if not is_later.any():
        return untried
    try:
        earlier = fit_before(cut)
    except NotEnoughData:
        return untried

    def regression_before(day: date, equation: DailyEquation) -> Regression:
        rows = days.filter(pl.col("day") < day)
        return Regression.fit(rows.sample(min(len(rows), BASELINE_DAYS), seed=seed), "has_session", equation.layout)

    def later_chances(candidate: Model) -> np.ndarray:
        assert isinstance(candidate, UsageModel)
        return candidate.follow(days)["chance"].to_numpy()[is_later]

    happened = days["has_session"].to_numpy()[is_later]
    trials = {OURS: UsageModel(earlier), BASELINE: UsageModel(earlier, regression=regression_before(cut, earlier))}
    chances = {name: later_chances(trial) for name, trial in trials.items()}
    winner = min(chances, key=lambda name: log_loss(happened, chances[name]))
    return replace(
        untried,
        model=model if winner == OURS else replace(model, regression=regression_before(as_of, session)),
        candidates=[
            Candidate(name, probability_metrics(happened, chances[name]), scales if name == OURS else {})
            for name in trials
        ],
        winner=winner,
        baseline=BASELINE,
        trial=Trial(trials[winner], lambda candidate: log_loss(happened, later_chances(candidate))),
        tables=curves | {"calibration": calibration_table(happened, chances[winner])},
    )
