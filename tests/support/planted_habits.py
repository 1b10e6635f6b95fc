"""The habit model's input tables, drawn from its own three equations with the simulator's curves as the truth."""

from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy.special import expit

from learnloop_ml.simulate.truth import Truth

AS_OF = date(2025, 3, 10)
PLANS, MONTHS, PRICES = ["monthly", "quarterly", "annual"], np.array([1, 3, 12]), np.array([39.0, 99.0, 299.0])


@dataclass(frozen=True)
class Planted:
    curves: Truth = field(default_factory=Truth)
    persistence: float = 1.0
    """The correlation of the learner effect from one block of 30 days to the next."""
    completed_share: float = 1.0
    game_sd: float = 1.0
    game_correlation: float = 0.0
    """Between the learner's effects on coming and on playing."""
    habit_sd: float = 0.0
    """The spread of learners' multipliers of the habit curves."""
    appeal: tuple[float, ...] = (-4.9, -4.5, -3.7)
    per_price: float = -0.01
    per_stock: float = 0.25
    renewal: float = 1.5
    inertia: float = 1.5
    auto_renew_inertia: float = 1.0
    taste_sd: float = 0.0
    discount: float = 0.3
    """Taken off one plan at a time, in turns of 20 days."""


def planted_tables(
    learners: int, days: int = 730, seed: int = 0, truth: Planted | None = None
) -> dict[str, pl.LazyFrame]:
    truth, rng = truth or Planted(), np.random.default_rng(seed)
    curves, start = truth.curves, AS_OF - timedelta(days)
    ids = "L" + pl.int_range(learners, eager=True).cast(pl.String).str.zfill(7)
    first_day = np.sort(rng.integers(days, size=learners))
    effect, playfulness = curves.learner_sd * rng.normal(size=learners), truth.game_sd * rng.normal(size=learners)
    shared = truth.game_correlation * truth.game_sd * effect / curves.learner_sd
    playfulness = shared + np.sqrt(1 - truth.game_correlation**2) * playfulness
    multiplier = 1 + truth.habit_sd * np.random.default_rng([seed, 1]).normal(size=learners)
    taste, auto_renews = truth.taste_sd * rng.normal(size=(learners, 3)), rng.random(learners) < 0.5
    access_until, last_active, plan = first_day + curves.trial_days, first_day.copy(), np.full(learners, -1)
    stock, streak, terms = np.ones(learners), np.ones(learners, int), np.zeros(learners, int)
    kept, rows, occasions, offers = 0.5 ** (1 / curves.stock_half_life_days), [], [], []

    def morning(who: np.ndarray, day: int) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "learner_id": ids[who],
                "usage_stock": (stock[who] * kept ** (day - 1 - last_active[who])).astype(np.float32),
                "streak": streak[who].astype(np.int32),
                "recency": (day - last_active[who]).astype(np.int32),
                "lifetime": (day - first_day[who]).astype(np.int32),
                "past_contracts": terms[who].astype(np.int32),
            }
        ).with_columns(day=start + timedelta(day), days_since_contract=pl.when(pl.col("past_contracts") > 0).then(0))

    def named(plans: np.ndarray) -> pl.Series:
        return pl.Series([*PLANS, None])[plans % 4]

    for day in range(days + 1):
        prices = PRICES * (1 - truth.discount * (day // 20 % 4 == np.arange(3)))
        offers.append(pl.DataFrame({"day": start + timedelta(day), "plan": PLANS, "price": prices, "months": MONTHS}))

        who = np.flatnonzero(access_until == day if day < days else access_until >= day)
        state, is_renewal = morning(who, day), plan[who] >= 0
        utility = np.array(truth.appeal) + truth.per_price * prices + taste[who]
        utility += (truth.per_stock * state["usage_stock"].to_numpy() + truth.renewal * is_renewal)[:, None]
        utility += (plan[who, None] == np.arange(3)) * (
            truth.inertia + truth.auto_renew_inertia * auto_renews[who, None]
        )
        chosen = (np.column_stack([np.zeros(len(who)), utility]) + rng.gumbel(size=(len(who), 4))).argmax(axis=1) - 1
        chosen[:] = chosen if day < days else -1
        occasions.append(
            state.with_columns(
                kind=pl.Series(["trial_end", "renewal"])[is_renewal.astype(int)],
                closes_on=pl.lit(start + timedelta(day + 1) if day < days else None, pl.Date),
                chosen_plan=named(chosen),
                current_plan=named(plan[who]),
                current_price=pl.lit(None, pl.Float64),
                auto_renew=auto_renews[who] & is_renewal,
            )
        )
        buyers, bought = who[chosen >= 0], chosen[chosen >= 0]
        plan[buyers], access_until[buyers], terms[buyers] = bought, day + 30 * MONTHS[bought], terms[buyers] + 1

        who = np.flatnonzero((first_day < day) & (day < access_until))
        drifting = who[(day - first_day[who]) % 30 == 0]
        shock = curves.learner_sd * np.sqrt(1 - truth.persistence**2) * rng.normal(size=len(drifting))
        effect[drifting] = truth.persistence * effect[drifting] + shock
        state = morning(who, day)
        now, recency, lifetime = (state[name].to_numpy() for name in ("usage_stock", "recency", "lifetime"))
        log_odds = curves.session_base + effect[who] + multiplier[who] * (curves.habit(now) + curves.absence(recency))
        log_odds += curves.fading(lifetime) + curves.weekday_effects[(start + timedelta(day)).weekday()]
        came = rng.random(len(who)) < expit(log_odds)
        completed = rng.random(len(who)) < truth.completed_share
        played = rng.random(len(who)) < expit(curves.game_base + playfulness[who])
        rows.append(
            state.with_columns(is_active=pl.when(day < days).then(pl.Series(came))).with_columns(
                has_completion=pl.when("is_active").then(pl.Series(completed)),
                has_game=pl.when("is_active", pl.Series(completed)).then(pl.Series(played)),
                contract_state=pl.when(pl.col("past_contracts") > 0).then(pl.lit("paid")).otherwise(pl.lit("trial")),
            )
        )
        if day < days:
            stock[who[came]] = now[came] * kept + 1
            streak[who[came]] = np.where(recency[came] == 1, streak[who[came]] + 1, 1)
            last_active[who[came]] = day

    renamed = {"streak": "latest_streak", "recency": "days_since_activity", "lifetime": "tenure_days"}
    tables = {
        "learners": pl.DataFrame(
            {"learner_id": ids, "age": rng.integers(4, 15, learners), "true_effect": effect}
        ).with_columns(true_multiplier=multiplier),
        "habit_days": pl.concat(rows),
        "learner_snapshots": morning(np.arange(learners), days).rename(renamed),
        "choice_occasions": pl.concat(occasions),
        "daily_offers": pl.concat(offers).with_columns(pl.col("months").cast(pl.Float64), is_inferred=False),
    }
    return {name: table.lazy() for name, table in tables.items()}
