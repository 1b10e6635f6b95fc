"""The business lived day by day: who studies, subscribes, renews and leaves."""

from datetime import date

import numpy as np
import polars as pl
from scipy.special import expit

from learnloop_ml.simulate.truth import Truth

SUMMER_MONTHS = (6, 7, 8)
NOTICE_DAYS = 7
NEVER = -(10**6)


def price_factor(day: date, truth: Truth) -> float:
    return 1 - truth.summer_discount * (day.month in SUMMER_MONTHS)


class History:
    """Days are numbered from the start of `calendar`."""

    def __init__(self, people: pl.DataFrame, calendar: pl.Series, truth: Truth, rng: np.random.Generator) -> None:
        self._truth, self._rng, self._calendar = truth, rng, calendar
        self._first_day, self._household, self._motivation, self._loyalty = (
            people[name].to_numpy() for name in ("first_day", "household", "motivation", "loyalty")
        )
        count = len(people)
        self._in_campaign = people["in_campaign"].to_numpy()
        self._pace, self._is_welcomed = people["pace"].to_numpy(), people["is_welcomed"].fill_null(False).to_numpy()
        self._access_until = self._first_day + truth.trial_days
        self._stock, self._days_active = np.zeros(count), np.zeros(count)
        self._last_active, self._next_start, self._sibling_left, self._plan, self._messaged = np.full((5, count), NEVER)
        self._messages: list[pl.DataFrame] = []
        self._active: list[pl.DataFrame] = []
        self._terms: list[pl.DataFrame] = []
        self._requests: list[pl.DataFrame] = []
        for day in range(len(calendar)):
            self._start_terms(day)
            self._study(day)
            self._decide_renewals(day)

    def active_days(self) -> pl.DataFrame:
        return pl.concat(self._active)

    def messages(self) -> pl.DataFrame:
        return pl.concat(self._messages)

    def terms(self) -> pl.DataFrame:
        return pl.concat(self._terms).join(
            pl.concat(self._requests), ["learner", "ends"], "left", maintain_order="left"
        )

    def _chosen(self, learners: np.ndarray, probability: np.ndarray | float) -> np.ndarray:
        return learners[self._rng.random(len(learners)) < probability]

    def _study(self, day: int) -> None:
        truth = self._truth
        learners = np.flatnonzero((self._first_day <= day) & (day < self._access_until))
        is_mailing_day = self._calendar[day].weekday() == 0 and day >= len(self._calendar) - truth.campaign_days
        recipients = learners[self._in_campaign[learners] & is_mailing_day]
        self._messaged[recipients] = day
        self._messages.append(pl.DataFrame({"learner": recipients, "day": np.full(len(recipients), day)}))

        tenure = day - self._first_day[learners]
        probability = expit(
            truth.session_base
            + self._motivation[learners]
            + truth.habit(self._stock[learners])
            + truth.absence(day - self._last_active[learners])
            + truth.fading(tenure)
            + truth.pacing(self._pace[learners], tenure)
            + truth.welcome_effect * (self._is_welcomed[learners] & (tenure < truth.trial_days))
            + truth.message_effect * (day - self._messaged[learners] < 3)
            + truth.weekday_effects[self._calendar[day].weekday()]
        )
        active = self._chosen(learners, np.where(tenure == 0, 1, probability))
        self._stock *= 0.5 ** (1 / truth.stock_half_life_days)
        self._stock[active] += 1
        self._days_active[active] += 1
        self._last_active[active] = day
        self._active.append(pl.DataFrame({"learner": active, "day": np.full(len(active), day)}))

    def _start_terms(self, day: int) -> None:
        truth, today = self._truth, self._calendar[day]
        months, prices, appeal = np.array([(plan.months, plan.price, plan.appeal) for plan in truth.plans]).T
        prices = np.round(prices * price_factor(today, truth), 2)

        tried = np.flatnonzero(self._first_day + truth.trial_days == day)
        lapsed = np.flatnonzero((self._plan != NEVER) & (self._access_until + 30 < day))
        keenness = truth.subscribe_base + truth.subscribe_per_session * self._days_active[tried]
        joining = np.concatenate(
            [self._chosen(tried, expit(keenness)), self._chosen(lapsed, truth.daily_comeback_chance)]
        )
        taste = self._rng.gumbel(size=(len(joining), len(prices)))
        self._plan[joining] = (appeal - truth.price_sensitivity * prices + taste).argmax(axis=1)

        learners = np.concatenate([joining, np.flatnonzero(self._next_start == day)])
        plan = self._plan[learners]
        lengths = np.array([(pl.Series([today]).dt.offset_by(f"{int(count)}mo")[0] - today).days for count in months])
        self._access_until[learners] = day + lengths[plan]
        self._terms.append(
            pl.DataFrame(
                {"learner": learners, "plan": plan, "price": prices[plan], "ends": day + lengths[plan]}
            ).with_columns(starts=day)
        )

    def _decide_renewals(self, day: int) -> None:
        truth, rng = self._truth, self._rng
        due = np.flatnonzero((self._plan != NEVER) & (self._access_until == day + NOTICE_DAYS))
        probability = expit(
            truth.renew_base
            + truth.renew_per_stock * self._stock[due]
            + self._loyalty[due]
            + truth.better_cohort_effect * (self._first_day[due] >= len(self._calendar) - truth.better_cohort_days)
            + truth.sibling_effect * (day - self._sibling_left[self._household[due]] < 90)
        )
        staying = self._chosen(due, probability)
        delay = rng.integers(1, 10, len(staying)) * (rng.random(len(staying)) < truth.late_renewal_share)
        self._next_start[staying] = self._access_until[staying] + delay

        leaving = np.setdiff1d(due, staying)
        self._sibling_left[self._household[leaving]] = day
        asking = self._chosen(leaving, 0.6)
        requested = day + rng.integers(NOTICE_DAYS, size=len(asking))
        self._requests.append(
            pl.DataFrame({"learner": asking, "ends": self._access_until[asking], "requested": requested})
        )
