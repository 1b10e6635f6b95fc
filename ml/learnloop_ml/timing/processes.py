"""Each learner's visits as a Hawkes process, and how well that describes them."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Self, cast

import numpy as np
import polars as pl

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.evidence import FEWEST_CASES, weigh_evidence
from learnloop_ml.core.fit_result import Candidate, FitResult, Model, Tables, Validation
from learnloop_ml.core.samples import sample_notes
from learnloop_ml.timing.hawkes import Hawkes, Pooled
from learnloop_ml.timing.histories import EventLog, Histories
from learnloop_ml.timing.likelihood import HIGHEST_DAILY_RATE, MOST_ROUNDS
from learnloop_ml.timing.rescaling import LEVELS, rescaled_shares
from learnloop_ml.timing.settings import TimingSettings
from learnloop_ml.timing.snapshots import NO_ACTIVITY

CANDIDATES = ("pooled_hawkes", "own_hawkes", "poisson")
METRIC = "lift_per_visit"
"""How many times likelier later visits are than under the Poisson process: a geometric mean."""
EVENTS_SAMPLED = 60_000
TIMED_SHARE = 0.9
"""Where fewer visits have a clock time, the daily form is used."""


@dataclass(frozen=True)
class VisitProcesses:
    pooled: Pooled
    poisson: Pooled
    timezone: str | None
    """None in the daily form."""
    settings: TimingSettings
    winner: str = CANDIDATES[0]

    @classmethod
    def fit(cls, histories: Histories, timezone: str | None, settings: TimingSettings) -> Self:
        return cls(Pooled.fit(histories, settings.kernels), Pooled.fit(histories, 0), timezone, settings)

    def has_own_fit(self, histories: Histories) -> np.ndarray:
        return histories.counts >= self.settings.own_fit_visits

    def processes(self, histories: Histories) -> dict[str, Hawkes]:
        """Each candidate's process for each history."""
        pooled, is_long = self.pooled.state(histories).process, self.has_own_fit(histories)
        own = pooled.replaced(is_long, Hawkes.fit(histories[is_long], self.settings.kernels))
        return dict(zip(CANDIDATES, (pooled, own, self.poisson.state(histories).process), strict=True))

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        log = EventLog(tables["visits"], self.timezone)
        rows = log.known_before(as_of)
        histories = log.before(rows)
        processes = self.processes(histories)
        own = processes["own_hawkes"]
        columns = {
            "visits": histories.counts,
            "is_own_fit": self.has_own_fit(histories),
            "p_return": processes[self.winner].p_return(histories, self.settings.return_days),
            "gain_over_poisson": _gain_over_poisson(own, histories),
            "base_rate": own.base_rate,
            "branching": own.branching.sum(axis=1),
        }
        for kernel in range(self.settings.kernels):
            columns[f"branching_{kernel + 1}"] = own.branching[:, kernel]
            columns[f"decay_{kernel + 1}"] = own.decays[:, kernel]
        return {"hawkes_fits": rows.select("learner_id").hstack(pl.DataFrame(columns))}


def with_published_return(fits: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """`p_return` has one answer, that of `reengagement`. The process's own stands in where that has none."""
    if "reengagement" not in tables:
        return fits
    return fits.update(tables["reengagement"].select("learner_id", "p_return").collect(), on="learner_id")


def fit_processes(
    tables: Tables, as_of: date, settings: TimingSettings, timezone: str = "UTC", seed: int = 0
) -> FitResult:
    """Compare own, pooled and Poisson processes on the last weeks of `visits`, whose days are in `timezone`."""
    timed_share = tables["visits"].select(pl.col("has_time").mean()).collect().item()
    if timed_share is None:
        raise NotEnoughData(NO_ACTIVITY)
    zone = timezone if timed_share >= TIMED_SHARE else None
    log = EventLog(tables["visits"], zone)
    if log.events_by_day["events"].sum() == len(log.learners):
        raise NotEnoughData("it needs learners who came more than once")

    everyone = log.before(log.known_before(as_of))
    histories = everyone[everyone.sample(EVENTS_SAMPLED, seed)]
    model = VisitProcesses.fit(histories, zone, settings)
    processes = model.processes(histories)
    shares = {name: rescaled_shares(process, histories, seed) for name, process in processes.items()}
    metrics = {name: {"rescaling_distance": float(np.abs(shares[name] - LEVELS).max())} for name in CANDIDATES}

    notes = [] if zone else ["The log lacks clock times, so the process is the daily form."]
    notes += sample_notes("The pooled process", len(histories), len(everyone), "learners")
    if unsettled := processes["own_hawkes"].unsettled:
        notes.append(f"The own fits of {unsettled:,} learners stopped at the limit of {MOST_ROUNDS} rounds.")

    held_out_days = int(np.clip((as_of - log.events_by_day["day"][0]).days // 5, 1, 28))
    cut, halfway = as_of - timedelta(held_out_days), as_of - timedelta(held_out_days // 2)
    rows = log.known_before(cut)
    rows = rows[log.before(rows).sample(EVENTS_SAMPLED, seed)]
    past, longer, whole = (log.before(rows.with_columns(day=day)) for day in (cut, halfway, as_of))
    visits = whole.counts - past.counts
    winner, validation, evidence = CANDIDATES[0], None, None
    if (came := int(np.count_nonzero(visits))) < FEWEST_CASES:
        notes.append(f"Too few learners came back in the last {held_out_days} days to compare the processes: {came}.")
    else:

        def losses_of(process: Hawkes) -> np.ndarray:
            """Each learner's in the first half of the held-out days, and then each one's in the second."""
            return -np.diff([process.log_likelihood(each) for each in (past, longer, whole)], axis=0).ravel()

        train = VisitProcesses.fit(past, zone, settings)
        losses = {name: losses_of(process) for name, process in train.processes(past).items()}

        def lift(mean_loss: float) -> float:
            return float(np.exp((losses["poisson"].mean() - mean_loss) * 2 * len(rows) / visits.sum()))

        def evaluate(other: Model) -> float:
            rival = cast(VisitProcesses, other)
            return lift(losses_of(rival.processes(past)[rival.winner]).mean()) if rival.timezone == zone else 0

        for name in CANDIDATES:
            metrics[name][METRIC] = lift(losses[name].mean())
        winner = max(CANDIDATES, key=lambda name: metrics[name][METRIC])
        validation = Validation(replace(train, winner=winner), evaluate)
        half, learner = np.divmod(np.arange(2 * len(rows)), len(rows))
        evidence = replace(weigh_evidence(losses, winner, "poisson", half, learner, to_metric=lift), cases=came)

    if (is_long := model.has_own_fit(histories)).any():
        gains = _gain_over_poisson(processes["own_hawkes"], histories)[is_long]
        metrics["own_hawkes"]["share_better_than_poisson"] = share = float(np.mean(gains > 2 * settings.kernels))
        notes.append(
            f"By AIC, a Hawkes process fits better than a Poisson process for {share:.0%} of the learners "
            f"with {settings.own_fit_visits} visits or more."
        )
    return FitResult(
        model=replace(model, winner=winner),
        metric=METRIC,
        higher_is_better=True,
        candidates=[Candidate(name, metrics[name]) for name in CANDIDATES],
        winner=winner,
        baseline="poisson",
        validation=validation,
        parameters={"form": "continuous" if zone else "daily", **model.pooled.parameters()},
        tables={"rescaling": pl.DataFrame({"expected": LEVELS, **shares})},
        notes=notes,
        evidence=evidence,
    )


def _gain_over_poisson(process: Hawkes, histories: Histories) -> np.ndarray:
    """In log-likelihood, over the best constant rate for each history."""
    rate = np.maximum(histories.counts - 1, 1e-9) / np.maximum(histories.ends, 1e-9)
    if histories.is_daily:
        rate = -np.log1p(-np.minimum(rate, -np.expm1(-HIGHEST_DAILY_RATE)))
    return process.log_likelihood(histories) - Hawkes.alike(len(histories), rate, [], []).log_likelihood(histories)
