"""LightGBM's contributions in words: each prediction's main reasons, and what drives the model as a whole."""

import numpy as np
import polars as pl

from learnloop_ml.churn.scorers import Trees
from learnloop_ml.churn.themes import Theme, themes_of
from learnloop_ml.core.samples import at_most

BASE_RATE_REASON = "The base rate, as the past cannot yet tell learners apart"
NO_REASON = "Nothing stands out"
MAX_REASONS = 3
SMALLEST_CONTRIBUTION = 0.02
DRIVER_ROWS = 1000


def reasons_in_words(trees: Trees, rows: pl.DataFrame, is_high: np.ndarray) -> pl.Series:
    """The themes that push each row furthest to its own side of the usual chance."""
    themes, pushes = _by_theme(trees, rows)
    if not themes:
        return pl.Series([NO_REASON] * len(rows))
    facts = rows.select(theme.fact.alias(str(number)) for number, theme in enumerate(themes.values()))
    pushes *= np.where(is_high, 1, -1)[:, None] * facts.select(pl.all().is_not_null()).to_numpy()
    strongest = np.argsort(-pushes, axis=1, kind="stable")[:, :MAX_REASONS]
    picked = pl.select(
        facts=facts.select(pl.concat_list(pl.all())).to_series(),
        strongest=pl.Series(strongest).arr.to_list(),
        count=(np.take_along_axis(pushes, strongest, axis=1) >= SMALLEST_CONTRIBUTION).sum(axis=1),
        side=pl.Series(["Lower", "Higher"]).gather(is_high.astype(int)),
    )
    listed = pl.col("facts").list.gather(pl.col("strongest").list.head("count")).list.join("; ")
    sentence = pl.when(pl.col("count") > 0).then(pl.format("{} than usual: {}", "side", listed))
    return picked.select(sentence.otherwise(pl.lit(NO_REASON))).to_series()


def drivers(trees: Trees, rows: pl.DataFrame) -> pl.DataFrame:
    """Each theme's mean absolute contribution, in log-odds, the largest first."""
    themes, pushes = _by_theme(trees, at_most(rows, DRIVER_ROWS, seed=0))
    return pl.DataFrame({"driver": list(themes), "effect": np.abs(pushes).mean(axis=0)}).sort(
        "effect", "driver", descending=True
    )


def _by_theme(trees: Trees, rows: pl.DataFrame) -> tuple[dict[str, Theme], np.ndarray]:
    names = trees.encoding.names
    themes = themes_of(names, rows.columns)
    belongs = np.array([[name in theme.features for theme in themes.values()] for name in names])
    return themes, trees.contributions(rows) @ belongs
