"""Differences, and whether chance explains them, in words."""

from dataclasses import dataclass
from datetime import date
from math import sqrt

import polars as pl

Z_95 = 1.96
CLEAR = 2.58
"""Standard errors. A report makes a dozen comparisons, so each is held to one false alarm in a hundred."""


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < abs(share) < 0.095 else f"{share:.0%}"


def month_name(month: date | str) -> str:
    """`month` is a day in it, or a cohort."""
    return f"{date.fromisoformat(f'{month}-01') if isinstance(month, str) else month:%B %Y}"


def counted(number: float, plural: str) -> str:
    """`plural` ends in an s."""
    return f"{number:,.0f} {plural.removesuffix('s') if round(number) == 1 else plural}"


@dataclass(frozen=True)
class Difference:
    now: float
    before: float
    standard_error: float

    @classmethod
    def of_shares(cls, hits: float, cases: float, hits_before: float, cases_before: float) -> "Difference":
        """Agresti and Caffo's error, which holds for few cases and for shares of zero."""
        variance = 0.0
        for some, of in [(hits, cases), (hits_before, cases_before)]:
            share = (some + 1) / (of + 2)
            variance += share * (1 - share) / (of + 2)
        return cls(hits / cases, hits_before / cases_before, sqrt(variance))

    @classmethod
    def of_counts(cls, now: int, before: int) -> "Difference":
        return cls(now, before, sqrt(now + before))

    @property
    def size(self) -> float:
        return self.now - self.before

    @property
    def is_clear(self) -> bool:
        return abs(self.size) > CLEAR * self.standard_error

    def in_points(self) -> str:
        """For shares. It follows "That is"."""
        lower, upper = (100 * (self.size + sign * Z_95 * self.standard_error) for sign in (-1, 1))
        if not self.is_clear:
            return f"no clear change (95% interval {lower:+.1f} to {upper:+.1f} percentage points)"
        least, most = sorted([abs(lower), abs(upper)])
        direction = "higher" if self.size > 0 else "lower"
        return f"{100 * abs(self.size):.1f} percentage points {direction} (95% interval {least:.1f} to {most:.1f})"

    def in_percent(self) -> str:
        """For counts and amounts. It follows "That is"."""
        if not self.is_clear:
            return "no clear change"
        size = f" {percent(abs(self.size) / self.before)}" if self.before else ""
        return f"{'up' if self.size > 0 else 'down'}{size}, more than chance explains"


def with_share(rows: pl.DataFrame, hits: str, cases: str) -> pl.DataFrame:
    """Adds `share`, with the `lower` and `upper` of Wilson's 95% interval."""
    share, count = pl.col(hits) / pl.col(cases), pl.col(cases).cast(pl.Float64)
    centre = (pl.col(hits) + Z_95**2 / 2) / (count + Z_95**2)
    margin = Z_95 * (count * share * (1 - share) + Z_95**2 / 4).sqrt() / (count + Z_95**2)
    return rows.with_columns(
        share=share, lower=(centre - margin).clip(0, share), upper=(centre + margin).clip(share, 1)
    )
