"""Feature columns as the matrices that the models take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

MAX_LEVELS = 30
MIN_LEARNERS_PER_LEVEL = 15
LARGEST_Z = 4


@dataclass(frozen=True)
class Encoding:
    """Numbers as they are and text as codes. A rare or new level is one code, and an absent column is empty."""

    names: list[str]
    levels: dict[str, list[str]]

    @classmethod
    def fit(cls, rows: pl.DataFrame, features: Sequence[str]) -> Self:
        names = varying(rows, features)
        return cls(names, {name: common_levels(rows, name) for name in names if rows.schema[name] == pl.String})

    def codes(self, rows: pl.DataFrame) -> np.ndarray:
        """One column per feature, with NaN for what is empty."""

        def column(name: str) -> pl.Expr:
            if name not in rows.columns:
                return pl.lit(None)
            if (levels := self.levels.get(name)) is None:
                return pl.col(name)
            return pl.col(name).cast(pl.String).replace_strict(levels, range(len(levels)), default=len(levels))

        columns = (column(name).cast(pl.Float32, strict=False).alias(name) for name in self.names)
        return rows.with_columns(columns).select(self.names).to_numpy().reshape(len(rows), len(self.names))


@dataclass(frozen=True)
class Scaling:
    """For linear models and networks: logged and standardised numbers, and a flag per level and for empty values."""

    encoding: Encoding
    centre: np.ndarray
    spread: np.ndarray
    flags: list[tuple[int, float]]
    """The feature and the code that each flag marks; NaN marks an empty value."""

    @classmethod
    def fit(cls, rows: pl.DataFrame, features: Sequence[str]) -> Self:
        encoding = Encoding.fit(rows, features)
        codes = encoding.codes(rows)
        logged = np.ma.masked_invalid(_logged(codes))
        spread = logged.std(axis=0, dtype=float).filled(0)
        flags, patterns = [], set()
        for number, name in enumerate(encoding.names):
            if name in encoding.levels:
                spread[number] = 0
                flags += [(number, float(code)) for code in range(len(encoding.levels[name]))]
            elif (is_empty := np.isnan(codes[:, number])).any() and is_empty.tobytes() not in patterns:
                patterns.add(is_empty.tobytes())
                flags.append((number, np.nan))
        return cls(encoding, logged.mean(axis=0, dtype=float).filled(0), spread, flags)

    def __call__(self, rows: pl.DataFrame) -> np.ndarray:
        codes, numeric = self.encoding.codes(rows), np.flatnonzero(self.spread)
        scores = (_logged(codes[:, numeric]) - self.centre[numeric]) / self.spread[numeric]
        flags = [np.isnan(codes[:, at]) if np.isnan(code) else codes[:, at] == code for at, code in self.flags]
        return np.column_stack([np.nan_to_num(scores).clip(-LARGEST_Z, LARGEST_Z).astype(np.float32), *flags])


def varying(rows: pl.DataFrame, features: Sequence[str]) -> list[str]:
    """The features that can tell rows apart."""
    varies = rows.select(pl.col(name).ne_missing(pl.col(name).first()).any() for name in features)
    return [
        name
        for name in features
        if varies[name].item() and (rows.schema[name] != pl.String or common_levels(rows, name))
    ]


def _logged(values: np.ndarray) -> np.ndarray:
    return np.sign(values) * np.log1p(np.abs(values))


def common_levels(rows: pl.DataFrame, name: str) -> list[str]:
    """The values of a column of text that enough learners have, the commonest first."""
    counts = rows.drop_nulls(name).group_by(level=name).agg(learners=pl.col("learner_id").n_unique())
    common = counts.filter(pl.col("learners") >= MIN_LEARNERS_PER_LEVEL)
    return common.sort("learners", "level", descending=True)["level"].head(MAX_LEVELS).to_list()
