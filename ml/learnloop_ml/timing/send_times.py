"""When to reach each learner. The smoothing is fitted on how well earlier visits foretell later ones."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta
from typing import Self, cast

import numpy as np
import polars as pl
from scipy.optimize import minimize

from learnloop_ml.core.errors import DidNotConverge, NotEnoughData
from learnloop_ml.core.evidence import Evidence, weigh_evidence
from learnloop_ml.core.fit_result import Candidate, FitResult, Model, Tables, Validation
from learnloop_ml.core.samples import at_most, sample_notes
from learnloop_ml.timing.settings import TimingSettings
from learnloop_ml.timing.slots import NEVER, Crowd, Smoothing, Visits, slot_probabilities, timed_visits

MOST_LEARNERS = 30_000
LEARNERS_PER_WINDOW = 300
LEARNERS_HELD_OUT = 5_000
LEARNERS_PER_CHUNK = 100_000
WINDOWS = 8
BASELINE = "population_histogram"
MEMORIES_DAYS = [3, 7, 14, 30, 60, 120, 240, 365, 730, 1460]

POPULATION = Smoothing(NEVER, NEVER, NEVER, NEVER, 1, NEVER, 1 / NEVER, 1, 1 / NEVER)
FLAT = replace(POPULATION, population_blur_hours=NEVER, population_strength=NEVER, even_weeks=NEVER)


@dataclass(frozen=True)
class SendTimes:
    population: np.ndarray
    smoothing: Smoothing

    def probabilities(self, visits: Visits) -> np.ndarray:
        return slot_probabilities(visits, self.population, self.smoothing)

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        visits, slots = timed_visits(tables["visits"]).collect(), self.population.shape[1]
        parts = []
        for learners in tables["learners"].select("learner_id").collect().iter_slices(LEARNERS_PER_CHUNK):
            past = Visits.before(as_of, visits, learners)
            probabilities = self.probabilities(past)
            weekday, slot = np.divmod(probabilities.argmax(axis=1), slots)
            parts.append(
                learners.with_columns(
                    weekday=weekday + 1,
                    start_hour=slot * 24 // slots,
                    probabilities=pl.Series(probabilities.astype(np.float32)).arr.to_list(),
                    visits=np.bincount(past.learner, minlength=len(learners)),
                )
            )
        return {"send_times": pl.concat(parts)}


@dataclass(frozen=True)
class Window:
    """What was known on a morning, and the slots in which known learners then came."""

    crowd: Crowd
    past: Visits
    slots: int
    learner: np.ndarray
    slot: np.ndarray
    day: np.ndarray

    @classmethod
    def cut(cls, visits: pl.DataFrame, day: date, days: int, slots: int, most: int, seed: int) -> Self | None:
        known = visits.filter(pl.col("day") < day).select("learner_id").unique(maintain_order=True)
        later = visits.filter(pl.col("day").is_between(day, day + timedelta(days), "left"))
        evaluated = at_most(known.join(later, on="learner_id", how="semi", maintain_order="left"), most, seed)
        if evaluated.is_empty():
            return None
        slot = pl.col("weekday").cast(pl.Int64) * slots + pl.col("hour") // (24 // slots)
        came = later.join(evaluated.with_row_index("learner"), on="learner_id", maintain_order="left")
        came = came.select("learner", "local_day", slot=slot).unique(maintain_order=True)
        crowd, past = Crowd.of(Visits.before(day, visits, known)), Visits.before(day, visits, evaluated)
        learner, slot_number, local_day = (came[name].to_numpy() for name in ("learner", "slot", "local_day"))
        return cls(crowd, past, slots, learner, slot_number, local_day)

    def model(self, smoothing: Smoothing) -> SendTimes:
        return SendTimes(self.crowd.shares(smoothing, self.slots), smoothing)

    def losses(self, model: SendTimes) -> np.ndarray:
        """Each visit's log of a blind guess over the probability of its slot, weighted so that learners count alike."""
        lifts = model.probabilities(self.past)[self.learner, self.slot] * 7 * self.slots
        return -np.log(lifts) / np.bincount(self.learner)[self.learner]

    def lift(self, model: SendTimes) -> float:
        return self._as_lift(self.losses(model).mean())

    def evidence(self, models: Mapping[str, SendTimes], winner: str) -> Evidence:
        losses = {name: self.losses(model) for name, model in models.items()}
        return weigh_evidence(losses, winner, BASELINE, self.day, self.learner, to_metric=self._as_lift)

    def _as_lift(self, mean_loss: float) -> float:
        return float(np.exp(-mean_loss * len(self.learner) / self.past.learners))


def fit_send_times(tables: Tables, as_of: date, settings: TimingSettings, seed: int = 0) -> FitResult:
    """Reads `visits`; the model also reads `learners`."""
    timed, slots = timed_visits(tables["visits"]), settings.slots_per_day
    everyone = timed.select("learner_id").unique(maintain_order=True).collect()
    learners = at_most(everyone, MOST_LEARNERS, seed)
    if learners.is_empty():
        raise NotEnoughData("it needs sessions or launches with clock times, not dates alone")
    visits = timed.join(learners.lazy(), on="learner_id", how="semi", maintain_order="left").collect()
    weeks = (as_of - visits["day"].sort()[len(visits) // 100]).days // 7
    days = 7 * int(np.clip(weeks // 10, 1, 13))
    windows = {
        back: window
        for back in range(1, WINDOWS + 1)
        if (window := Window.cut(visits, as_of - timedelta(days * back), days, slots, LEARNERS_PER_WINDOW, seed))
    }
    held_back = 2 if len(windows) >= 6 else 1
    cut = as_of - timedelta(days * held_back)
    held_out = Window.cut(visits, cut, days * held_back, slots, LEARNERS_HELD_OUT, seed)

    winner, validation, evidence, shown = "shared_hours", None, None, {}
    candidates, notes = [Candidate(winner, {})], ["Too few learners came back to compare send times on later days."]
    if held_out:
        earlier = [window for back, window in windows.items() if back > held_back]
        names = ("shared_hours", "dirichlet", BASELINE, "own_histogram")
        fitted = {name: held_out.model(_smoothing(name, earlier, slots)) for name in names}
        candidates = [
            Candidate(name, {"lift": held_out.lift(each)}, asdict(each.smoothing)) for name, each in fitted.items()
        ]
        winner = max(candidates, key=lambda candidate: candidate.metrics["lift"]).name

        def evaluate(other: Model) -> float:
            rival = cast(SendTimes, other)
            return held_out.lift(rival) if rival.population.shape[1] == slots else 0.0

        validation = Validation(fitted[winner], evaluate)
        evidence = held_out.evidence(fitted, winner)
        curves = {
            name: [
                held_out.lift(held_out.model(replace(fitted[name].smoothing, memory_days=each)))
                for each in MEMORIES_DAYS
            ]
            for name in names[:2]
        }
        shown["memory"] = pl.DataFrame({"memory_days": MEMORIES_DAYS, **curves})
        notes = [f"Send times were compared on the visits of {held_out.past.learners:,} learners from {cut} on."]

    smoothing = _smoothing(winner, list(windows.values()), slots)
    crowd = Crowd.of(Visits.before(as_of, visits, learners))
    weekday, hour = np.divmod(np.arange(7 * 24), 24)
    shown["week"] = pl.DataFrame({"weekday": weekday + 1, "hour": hour, "share": crowd.shares(POPULATION, 24).ravel()})
    return FitResult(
        model=SendTimes(crowd.shares(smoothing, slots), smoothing),
        metric="lift",
        higher_is_better=True,
        candidates=candidates,
        winner=winner,
        baseline=BASELINE if held_out else None,
        validation=validation,
        parameters={"slots_per_day": slots, "window_days": days, **asdict(smoothing)},
        tables=shown,
        notes=notes + sample_notes("Send times", len(learners), len(everyone), "learners"),
        evidence=evidence,
    )


def _smoothing(candidate: str, windows: Sequence[Window], slots: int) -> Smoothing:
    usual = Smoothing()
    if candidate == "shared_hours":
        return _tuned(usual, list(asdict(usual)), windows)
    if candidate == "dirichlet":
        start = replace(POPULATION, strength=usual.strength, memory_days=usual.memory_days)
        return _tuned(start, ["strength", "memory_days"], windows)
    return POPULATION if candidate == BASELINE else replace(FLAT, strength=7 * slots)


def _tuned(start: Smoothing, free: list[str], windows: Sequence[Window]) -> Smoothing:
    """Maximise the windows' log lift, with a log-normal prior around `start` for when they hold few learners."""
    scale = np.sqrt(1 + sum(window.past.learners for window in windows))

    def moved(changes: np.ndarray) -> Smoothing:
        return replace(
            start, **{name: getattr(start, name) * float(np.exp(by)) for name, by in zip(free, changes, strict=True)}
        )

    def loss(changes: np.ndarray) -> float:
        smoothing = moved(changes)
        return (changes @ changes / 8 + sum(each.losses(each.model(smoothing)).sum() for each in windows)) / scale

    options = {"eps": 1e-5, "ftol": 0.02 / scale}
    result = minimize(loss, np.zeros(len(free)), method="SLSQP", bounds=[(-7, 7)] * len(free), options=options)
    if not result.success:
        raise DidNotConverge(f"the send times: {result.message}")
    return moved(result.x)
