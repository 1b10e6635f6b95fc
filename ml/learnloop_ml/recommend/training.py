"""Compare the scorers and their blends on held-out days, and keep the best."""

from datetime import date
from functools import partial

import numpy as np
import polars as pl

from learnloop_ml.core.report import Candidate, Model, Report, Tables, Trial
from learnloop_ml.recommend.candidates import Candidates
from learnloop_ml.recommend.context import POPULARITY_FEATURES
from learnloop_ml.recommend.ensemble import FALLBACK, GROUP_OF, GROUPS, SCORERS
from learnloop_ml.recommend.evaluation import METRIC, Judge
from learnloop_ml.recommend.log import Log, day_number
from learnloop_ml.recommend.model import Recommender
from learnloop_ml.recommend.products import NO_ITEM
from learnloop_ml.recommend.rankers import BLENDERS, Examples, Ranker, Single, Vote, lists_of
from learnloop_ml.recommend.settings import RecommendSettings
from learnloop_ml.recommend.windows import Window, learners_in, split, window_length

FEWEST_TO_JUDGE = 20
FEWEST_TO_TRAIN = 50


def fit_recommender(tables: Tables, as_of: date, settings: RecommendSettings | None = None, seed: int = 0) -> Report:
    """Reads `learners`, `interactions`, `content_offers` and `content_days`."""
    settings = settings or RecommendSettings()
    log, today = Log.read(tables, as_of), day_number(as_of)
    length = settings.window_days or window_length(log, today)
    training, held_out = split(log, today, length, settings.training_learners, seed)
    recommender = partial(Recommender, window_days=length, seed=seed)
    parameters = {"window_days": length, "training_windows": len(training), "held_out_windows": len(held_out)}
    if not held_out or (judge := Judge(held_out, seed)).learners < FEWEST_TO_JUDGE:
        note = (
            f"Fewer than {FEWEST_TO_JUDGE} known learners launched something new on the days held out, which is too "
            "few to compare models. The three groups of scorers vote equally."
        )
        untested = [Candidate("vote", {})]
        return Report(recommender(Vote()), METRIC, True, untested, "vote", None, parameters=parameters, notes=[note])

    rankers: dict[str, Ranker] = {name: Single(name) for name in SCORERS if _has_opinions(name, held_out)}
    rankers["vote"] = Vote()
    examples = Examples(training, seed) if training else None
    if examples and examples.learners >= FEWEST_TO_TRAIN:
        rankers |= {name: examples.blend(name) for name in BLENDERS}
    outcomes = {name: judge.outcome(partial(lists_of, ranker)) for name, ranker in rankers.items()}
    metrics = {name: judge.metrics(outcome) for name, outcome in outcomes.items()}

    def best(names: list[str]) -> str:
        """The first of equals, so a blend has to beat every single scorer."""
        return max(names, key=lambda name: metrics[name][METRIC])

    def retried(model: Model) -> float:
        assert isinstance(model, Recommender)
        return judge.metrics(judge.outcome(partial(lists_of, model.ranker)))[METRIC]

    winner, baseline = best(list(rankers)), best([name for name in GROUPS["popularity"] if name in rankers])
    blend = best([name for name in rankers if name not in SCORERS])
    ablation = []
    for group in GROUPS:
        rest = examples.blend(blend, _features_of(group)) if examples and blend in BLENDERS else Vote(without=group)
        lost = judge.loss(outcomes[blend], judge.outcome(partial(_lists_without, group, rest)))
        ablation.append({"blend": blend, "group": group, **lost})

    return Report(
        model=recommender(Examples(training + held_out, seed).blend(winner) if winner in BLENDERS else rankers[winner]),
        metric=METRIC,
        higher_is_better=True,
        candidates=[
            Candidate(name, metrics[name], {"group": GROUP_OF.get(name, "blend"), **BLENDERS.get(name, {})})
            for name in rankers
        ],
        winner=winner,
        baseline=baseline,
        trial=Trial(recommender(rankers[winner]), retried),
        parameters=parameters | {"training_learners": learners_in(training), "held_out_learners": judge.learners},
        tables={"lift": judge.lift(outcomes[winner], outcomes[baseline]), "ablation": pl.DataFrame(ablation)},
        notes=[
            f"Judged on what {judge.learners:,} learners first launched within {length} days, in the last "
            f"{today - held_out[-1].start} days of the log."
        ],
    )


def _has_opinions(scorer: str, windows: list[Window]) -> bool:
    """False where the data lacks what the scorer reads, such as durations or folders."""
    return scorer == FALLBACK or any((window.candidates.proposals[scorer] != NO_ITEM).any() for window in windows)


def _features_of(group: str) -> frozenset[str]:
    own = [name + suffix for name in GROUPS[group] for suffix in ("", "_relative")]
    return frozenset(own + (POPULARITY_FEATURES if group == "popularity" else []))


def _lists_without(group: str, ranker: Ranker, candidates: Candidates) -> np.ndarray:
    """Candidates that the group alone proposed go last."""
    others = np.hstack([items for name, items in candidates.proposals.items() if GROUP_OF[name] != group])
    is_proposed = (candidates.items[:, :, None] == others[:, None, :]).any(axis=2)
    return candidates.lists(np.where(is_proposed, ranker.scores(candidates), -np.inf))
