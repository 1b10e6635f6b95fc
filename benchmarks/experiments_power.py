"""Precision and coverage on the simulator's weekly campaign, against release 0.2.0's comparison of whole arms.

python -m benchmarks.experiments_power [LEARNERS [SIMULATIONS]]

The effects differ in size, since 0.2.0 counts active days over the whole campaign and this release over 14 days. So the
standard errors are also given as a share of each one's mean effect.
"""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import ROOT
from learnloop_ml.experiments.outcomes import observe
from learnloop_ml.experiments.results import analyse
from learnloop_ml.experiments.settings import ExperimentsSettings
from learnloop_ml.outreach.holdout import assign_arms
from learnloop_ml.outreach.settings import OutreachSettings
from learnloop_ml.simulate.business import Business, simulate
from learnloop_ml.simulate.history import History
from learnloop_ml.simulate.people import draw_people
from learnloop_ml.simulate.truth import Truth

AS_OF, DAYS = date(2025, 3, 10), 365
RELEASE = "daf8fda"
SETTINGS = ExperimentsSettings()


def planted_effect() -> float:
    """The same 100,000 learners live twice, with messages that work and with messages that do nothing."""
    calendar = pl.date_range(AS_OF - timedelta(DAYS), AS_OF, closed="left", eager=True)
    people = draw_people(100_000, DAYS, Truth(), np.random.default_rng(0)).with_columns(in_campaign=True)
    means = []
    for truth in (Truth(), replace(Truth(), message_effect=0)):
        history = History(people, calendar, truth, np.random.default_rng(1))
        firsts = history.messages().group_by("learner").agg(first=pl.col("day").min())
        firsts = firsts.filter(pl.col("first") + SETTINGS.activity_days <= DAYS)
        since = pl.col("day") - pl.col("first")
        active = history.active_days().join(firsts, on="learner").filter(since >= 0, since < SETTINGS.activity_days)
        means.append(len(active) / len(firsts))
    return means[0] - means[1]


def first_qualified(business: Business, draw: OutreachSettings) -> pl.DataFrame:
    """The simulator's rule in both arms: the first Monday of the campaign on which a learner has access."""
    learners, contracts = business.tables["learners"], business.tables["contracts"]
    days = pl.date_range(AS_OF - timedelta(business.truth.campaign_days), AS_OF, closed="left", eager=True)
    trials = learners.select("learner_id", starts_at="signed_up_at", ends_at="trial_ends_at")
    firsts = (
        pl.concat([trials, contracts.select(trials.columns)])
        .join(days.filter(days.dt.weekday() == 1).to_frame("day"), how="cross")
        .filter(pl.col("day").is_between("starts_at", "ends_at", closed="left"))
        .group_by("learner_id")
        .agg(assigned_on=pl.col("day").min())
    )
    arms = assign_arms(learners, draw).filter("contact_allowed").join(firsts, on="learner_id")
    return arms.sort("learner_id").select(
        *["learner_id", "household", "assigned_on"],
        experiment=pl.lit("outreach"),
        variant=pl.col("arm").replace("holdout", "control"),
        was_messaged=pl.col("learner_id").is_in(business.tables["messages"]["learner_id"].implode()),
    )


def simulate_and_measure(size: int, seed: int, folder: Path) -> dict[str, float]:
    draw = OutreachSettings(experiment=str(seed))

    def campaign(learners: pl.DataFrame) -> pl.Series:
        return assign_arms(learners, draw)["arm"] == "treatment"

    business = simulate(size, AS_OF, DAYS, seed, campaign=campaign)
    learners = business.tables["learners"].rename({"signed_up_at": "signed_up_on"})
    by_day = business.tables["sessions"].group_by("learner_id", day=pl.col("started_at").dt.date())
    active_days = by_day.agg(sessions=pl.len(), launches=0, minutes=0.0)
    for name, table in {"learners": learners, "days": active_days, "messages": business.tables["messages"]}.items():
        table.write_parquet(folder / f"{seed}-{name}.parquet")
    tables = {"learners": learners.lazy(), "active_days": active_days.lazy()}
    # The business has five metrics to share the rate of false alarms, and these tables give two.
    settings = ExperimentsSettings(false_alarm_rate=SETTINGS.false_alarm_rate * 2 / 5)
    shares = {"outreach": {"control": 1, "treatment": 9}}
    analysis = analyse(
        observe(first_qualified(business, draw), tables, AS_OF, settings), AS_OF, settings, shares=shares
    )
    return analysis.results.filter(metric="active_days").row(0, named=True)


def measure_with_release(folder: Path, simulations: int) -> pl.DataFrame:
    source = subprocess.run(["git", "archive", RELEASE, "ml"], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "x"], input=source, cwd=folder, check=True)
    command = [sys.executable, Path(__file__).with_name("experiments_power_peer.py"), folder, simulations, AS_OF]
    environment = os.environ | {"PYTHONPATH": str(folder / "ml")}
    return pl.DataFrame(json.loads(subprocess.check_output(list(map(str, command)), env=environment)))


def main(size: int = 4_000, simulations: int = 60) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ours = pl.DataFrame([simulate_and_measure(size, seed, Path(folder)) for seed in range(simulations)])
        released = measure_with_release(Path(folder), simulations)
    for name, results in {"0.2.0": released, "now": ours}.items():
        effect, lower, upper, error, each = (
            results.select("effect", "lower", "upper", "standard_error", "effect_per_messaged").to_numpy().T
        )
        per_messaged = np.mean(error * each / effect)
        print(
            f"{name}: effect per messaged learner {each.mean():.3f}, standard error {per_messaged:.3f} "
            f"({per_messaged / each.mean():.0%} of it), spread {each.std(ddof=1):.3f}, "
            f"margin {np.mean((upper - effect) * each / effect):.3f}; a gain in {np.sum(lower > 0)} of {simulations}"
        )
    truth = planted_effect()
    inside = ((ours["lower"] <= truth) & (truth <= ours["upper"])).sum()
    near = ((ours["effect"] - truth).abs() <= 1.96 * ours["standard_error"]).sum()
    print(f"The planted {truth:.3f} lies in {inside} intervals, and within 1.96 standard errors of {near} estimates")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
