"""Compare the scorers and their blends on held-out days, and choose what to publish."""

from datetime import date
from functools import partial

import numpy as np
import polars as pl

from learnloop_ml.core.fit_result import Candidate, FitResult, Model, Tables, Validation
from learnloop_ml.core.threads import in_threads
from learnloop_ml.recommend.candidates import Candidates
from learnloop_ml.recommend.context import GROUP_FEATURES
from learnloop_ml.recommend.evaluation import METRIC, Evaluator, Outcome
from learnloop_ml.recommend.groups import FALLBACK, GROUP_OF, GROUPS, SCORERS
from learnloop_ml.recommend.log import Log, day_number
from learnloop_ml.recommend.metrics import hits
from learnloop_ml.recommend.model import Recommender
from learnloop_ml.recommend.products import NO_ITEM, as_matrix
from learnloop_ml.recommend.rankers import (
    BLENDERS,
    QUICK_BOOSTING,
    VOTES,
    Blend,
    Examples,
    Ranker,
    Single,
    Vote,
    lists_of,
)
from learnloop_ml.recommend.settings import RecommendSettings
from learnloop_ml.recommend.softmax import Softmax
from learnloop_ml.recommend.windows import Window, learners_in, split, window_length

FEWEST_TO_EVALUATE = 20
FEWEST_TO_TRAIN = 300
"""Trees that learn from fewer lists win on held-out days by luck, and then lose."""
LINEAR, BLEND = "conditional_logit", "blend"
BLENDED_TREES = ("lambdarank", "boosting")


def fit_recommender(tables: Tables, as_of: date, settings: RecommendSettings | None = None, seed: int = 0) -> FitResult:
    """Choose how to rank, and return the result with a `Recommender` as its model.

    Reads `learners`, `interactions`, `launch_days`, `content_offers` and `content_days`, and where they are given
    `learner_births`, `learner_courses` and `course_items`.
    """
    settings = settings or RecommendSettings()
    log, today = Log.read(tables, as_of), day_number(as_of)
    length = settings.window_days or window_length(log, today)
    training, held_out = split(log, today, length, settings.training_learners, seed)
    recommender = partial(Recommender, window_days=length, seed=seed)
    parameters = {"window_days": length, "training_windows": len(training), "held_out_windows": len(held_out)}
    if not held_out or (evaluator := Evaluator(held_out, seed)).learners < FEWEST_TO_EVALUATE:
        note = (
            f"Fewer than {FEWEST_TO_EVALUATE} known learners launched something new on the days held out, which is too "
            "few to compare models. The scorers vote, with fixed weights."
        )
        name = "personal_vote"
        return FitResult(recommender(VOTES[name]), METRIC, True, [Candidate(name, {})], name, None, notes=[note])

    rankers: dict[str, Ranker] = {name: Single(name) for name in SCORERS if _has_opinions(name, held_out)}
    rankers |= VOTES
    examples = Examples(training, seed) if training else None
    if examples and examples.learners < FEWEST_TO_TRAIN:
        examples = None
    if training:
        rankers[LINEAR] = Softmax.fit(training)
    if examples:
        rankers |= {name: examples.blend(blender) for name, blender in BLENDERS.items()}
        rankers[BLEND] = Blend([rankers[name] for name in (LINEAR, *BLENDED_TREES)])
    usual = next(name for name in (BLEND, LINEAR, "cautious_vote") if name in rankers)
    lists = in_threads(lambda ranker: evaluator.outcome(partial(lists_of, ranker)), rankers.values())
    outcomes = dict(zip(rankers, lists, strict=True))
    metrics = {name: evaluator.metrics(outcome) for name, outcome in outcomes.items()}

    def best(names: list[str]) -> str:
        return max(names, key=lambda name: metrics[name][METRIC])

    def retried(model: Model) -> float:
        assert isinstance(model, Recommender)
        return evaluator.metrics(evaluator.outcome(partial(lists_of, model.ranker)))[METRIC]

    winner = evaluator.choose(outcomes, usual)
    baseline = best([name for name in GROUPS["popularity"] if name in rankers])
    ablation = _ablation(evaluator, examples or VOTES[best(list(VOTES))])
    # The held-out days are the most like tomorrow, so what is published learns from them too.
    final = _refit(winner, training + held_out, seed) if winner in (BLEND, LINEAR, *BLENDERS) else rankers[winner]
    return FitResult(
        model=recommender(final),
        metric=METRIC,
        higher_is_better=True,
        candidates=[
            Candidate(name, metrics[name], {"group": GROUP_OF.get(name, "blend"), **BLENDERS.get(name, {})})
            for name in rankers
        ],
        winner=winner,
        baseline=baseline,
        evidence=evaluator.evidence(outcomes, usual, baseline),
        validation=Validation(recommender(rankers[winner]), retried),
        parameters=parameters | {"training_learners": learners_in(training), "held_out_learners": evaluator.learners},
        tables={"lift": evaluator.lift(outcomes[winner], outcomes[baseline]), "ablation": ablation},
        notes=[
            f"Judged on what {evaluator.learners:,} learners first launched within {length} days, in the last "
            f"{today - held_out[-1].start} days of the log."
        ],
    )


def _refit(name: str, windows: list[Window], seed: int) -> Ranker:
    if name == LINEAR:
        return Softmax.fit(windows)
    examples = Examples(windows, seed)
    if name == BLEND:
        return Blend([Softmax.fit(windows), *(examples.blend(BLENDERS[trees]) for trees in BLENDED_TREES)])
    return examples.blend(BLENDERS[name])


def _has_opinions(scorer: str, windows: list[Window]) -> bool:
    """False where the data lacks what the scorer reads, such as durations or folders."""
    return scorer == FALLBACK or any((window.candidates.proposals[scorer] != NO_ITEM).any() for window in windows)


def _ablation(evaluator: Evaluator, blend: Examples | Vote) -> pl.DataFrame:
    """The NDCG that a blend loses without each group. Trees are trained four times here, so they are small."""

    def outcome(group: str | None) -> Outcome:
        dropped = [name + suffix for name in GROUPS.get(group or "", ()) for suffix in ("", "_relative")]
        features = frozenset(dropped + GROUP_FEATURES.get(group or "", []))
        ranker = blend.without(group) if isinstance(blend, Vote) else blend.blend(QUICK_BOOSTING, features)
        return evaluator.outcome(partial(_lists_without, group, ranker))

    whole = outcome(None)
    return pl.DataFrame({"group": group, **evaluator.loss(whole, outcome(group))} for group in GROUPS)


def _lists_without(group: str | None, ranker: Ranker, candidates: Candidates) -> np.ndarray:
    """Candidates that the group alone proposed go last."""
    others = np.hstack([items for name, items in candidates.proposals.items() if GROUP_OF[name] != group])
    is_proposed = hits(
        candidates.items, as_matrix(others, np.ones(others.shape), max(others.max(), candidates.items.max(), 0) + 1)
    )
    return candidates.lists(np.where(is_proposed, ranker.scores(candidates), -np.inf))
