"""Each prediction's main reasons in words, and what drives a model as a whole.

A model leans a little on every feature, so its own contributions name country and age where neither matters. Here a
fact must first prove its link with the outcome. The published log-odds are then regressed on the facts that did.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.special import ndtri

from learnloop_ml.churn.encoding import common_levels
from learnloop_ml.churn.facts import CONTEXT, Fact, facts_of, is_named_by_the_team
from learnloop_ml.core.evidence import CLEAR_LEAD
from learnloop_ml.core.logistic import LogisticFit

BASE_RATE_REASON = "The base rate, as the past cannot yet tell learners apart"
NO_REASON = "Nothing stands out"
MAX_REASONS, MAX_FACTS = 3, 10
SMALLEST_PUSH = 0.1
"""In log-odds. Less is not worth saying."""
NOTABLE_GAP = 0.5
"""From the usual log-odds. Beyond it, the probability itself stands out."""
FALSE_FACT_RATE = 0.01
"""The probability that a fit admits any fact with no link to the outcome."""


@dataclass(frozen=True)
class Explainer:
    names: list[str]
    levels: dict[str, list[str]]
    context: list[str]
    expected: np.ndarray
    """Each fact's regression on the context: what is usual at a learner's stage."""
    slopes: np.ndarray
    """What each fact adds to the published log-odds."""

    @classmethod
    def fit(cls, labelled: pl.DataFrame, scored: pl.DataFrame, log_odds: np.ndarray) -> Self:
        """`labelled` has `label` and `weight`, and `log_odds` are the published model's for the rows of `scored`."""
        texts = [name for name, kind in labelled.schema.items() if kind == pl.String and is_named_by_the_team(name)]
        levels = {name: common_levels(labelled, name) for name in texts}
        facts = facts_of(labelled.columns, levels)
        context = [name for name in CONTEXT if name in labelled.columns]
        values, stage = _values(labelled, facts), _stage(labelled, context)
        expected = _regress_known(stage, values, labelled["weight"].to_numpy())
        signs = proven_links(labelled, np.nan_to_num(values - stage @ expected), stage[:, 1:])

        names, expected = [list(facts)[number] for number in signs], expected[:, list(signs)]
        stage = _stage(scored, context)
        unusual = np.nan_to_num(_values(scored, {name: facts[name] for name in names}) - stage @ expected)
        slopes = np.linalg.lstsq(np.hstack([unusual, stage]), log_odds)[0][: len(names)]
        return cls(names, levels, context, expected, np.where(np.sign(slopes) == list(signs.values()), slopes, 0))

    def reasons(self, rows: pl.DataFrame, above_usual: np.ndarray) -> pl.Series:
        """The facts that push each row furthest to its own side. `above_usual` is in log-odds."""
        facts, pushes = self._pushes(rows)
        direction = pl.Series(["Lower", "Higher"]).gather((above_usual > 0).astype(int))
        unexplained = pl.select(
            pl.when(pl.Series(np.abs(above_usual) >= NOTABLE_GAP))
            .then(pl.lit(direction) + " than usual, with no one proven reason")
            .otherwise(pl.lit(NO_REASON))
        ).to_series()
        if not facts:
            return unexplained
        sentences = rows.select(fact.sentence.alias(str(number)) for number, fact in enumerate(facts.values()))
        side = np.sign(above_usual) * (np.abs(above_usual) >= SMALLEST_PUSH)
        pushes *= side[:, None] * sentences.select(pl.all().is_not_null()).to_numpy()
        topics = np.array([fact.topic for fact in facts.values()])
        for topic in set(topics):
            strongest_of_topic = np.where(topics == topic, pushes, -np.inf).argmax(axis=1)
            pushes[(topics == topic) & (np.arange(len(topics)) != strongest_of_topic[:, None])] = 0

        strongest = np.argsort(-pushes, axis=1, kind="stable")[:, :MAX_REASONS]
        picked = pl.select(
            facts=sentences.select(pl.concat_list(pl.all())).to_series(),
            strongest=pl.Series(strongest).arr.to_list(),
            count=(np.take_along_axis(pushes, strongest, axis=1) >= SMALLEST_PUSH).sum(axis=1),
            side=direction,
        )
        listed = pl.col("facts").list.gather(pl.col("strongest").list.head("count")).list.join("; ")
        sentence = pl.when(pl.col("count") > 0).then(pl.format("{} than usual: {}", "side", listed))
        return picked.select(sentence.otherwise(unexplained)).to_series()

    def drivers(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Each fact's mean absolute push, in log-odds, the largest first."""
        facts, pushes = self._pushes(rows)
        effects = pl.DataFrame(
            {"driver": pl.Series(list(facts), dtype=pl.String), "effect": np.abs(pushes).mean(axis=0)}
        )
        return effects.filter(pl.col("effect") > 0).sort("effect", "driver", descending=True)

    def _pushes(self, rows: pl.DataFrame) -> tuple[dict[str, Fact], np.ndarray]:
        known = facts_of(rows.columns, self.levels)
        kept = [number for number, name in enumerate(self.names) if name in known]
        facts = {self.names[number]: known[self.names[number]] for number in kept}
        unusual = np.nan_to_num(_values(rows, facts) - _stage(rows, self.context) @ self.expected[:, kept])
        return facts, unusual * self.slopes[kept]


def proven_links(rows: pl.DataFrame, values: np.ndarray, controls: np.ndarray) -> dict[int, float]:
    """Forward selection by Rao's score test, with Bonferroni's bar: the sign of each column of `values` that is kept.

    A column whose sign turns round once others are known stays in the regression, but would mislead as a reason.
    """
    labels, weights = rows["label"].to_numpy(), rows["weight"].to_numpy()
    learner = rows["learner_id"].rank("dense").to_numpy() - 1
    spread = values.std(axis=0)
    values = values * np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)
    bar = -ndtri(FALSE_FACT_RATE / 2 / max(values.any(axis=0).sum(), 1))

    def score_tests(known: list[int], tested: list[int]) -> np.ndarray:
        design = np.hstack([controls, values[:, known]])
        predicted = LogisticFit.fit(design, labels, weights, prior_sd=10).probabilities(design)
        information, design = weights * predicted * (1 - predicted), np.column_stack([np.ones(len(rows)), design])
        weighted = design.T * information
        new = values[:, tested] - design @ np.linalg.lstsq(weighted @ design, weighted @ values[:, tested])[0]
        scores = new * (weights * (labels - predicted))[:, None]
        # A learner's snapshots go right or wrong together. The model's variance guards a fact that few learners have.
        by_learner = np.array([np.sum(np.bincount(learner, column) ** 2) for column in scores.T])
        return scores.sum(axis=0) / np.sqrt(np.maximum(by_learner, information @ new**2) + 1e-3)

    kept: list[int] = []
    candidates = np.flatnonzero(values.any(axis=0)).tolist()
    alone = dict(zip(candidates, score_tests([], candidates), strict=True)) if candidates else {}
    while candidates and len(kept) < MAX_FACTS:
        tests = np.abs(score_tests(kept, candidates))
        if tests.max() < bar:
            break
        kept.append(candidates.pop(tests.argmax()))

    signs = {}
    for column in kept:
        # An early choice may have stood in for facts that came later.
        given_the_rest = score_tests([other for other in kept if other != column], [column]).item()
        if abs(given_the_rest) >= CLEAR_LEAD and given_the_rest * alone[column] > 0:
            signs[column] = float(np.sign(given_the_rest))
    return signs


def _values(rows: pl.DataFrame, facts: Mapping[str, Fact]) -> np.ndarray:
    """A column per fact, with NaN for what is unknown."""
    columns = (fact.value.cast(pl.Float64).alias(str(number)) for number, fact in enumerate(facts.values()))
    values = rows.select(columns).to_numpy().reshape(len(rows), len(facts))
    return np.where(np.isfinite(values), values, np.nan)


def _stage(rows: pl.DataFrame, context: Sequence[str]) -> np.ndarray:
    """A column of ones, and a parabola in the logarithm of each column of the context."""
    logs = [np.log1p(rows[name].cast(pl.Float64).clip(0).fill_null(0).to_numpy()) for name in context]
    return np.column_stack([np.ones(len(rows)), *logs, *np.square(logs)])


def _regress_known(design: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted least squares for each column of `values`, on the rows where it is known."""
    coefficients = np.zeros((design.shape[1], values.shape[1]))
    for number, column in enumerate(values.T):
        weighted = design.T * (weights * ~np.isnan(column))
        coefficients[:, number] = np.linalg.lstsq(weighted @ design, weighted @ np.nan_to_num(column))[0]
    return coefficients
