"""What a request to cancel, or the lack of a new term so far, says about the renewal at hand."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

FIRST_DAY = -400


@dataclass(frozen=True)
class Signals:
    shifts: np.ndarray
    """Added to the log-odds of leaving: without a request and with one, by day from `FIRST_DAY` after the due day."""

    @classmethod
    def fit(cls, decided: pl.DataFrame) -> Self:
        """Bayes' rule: how often past leavers, and past stayers, looked like this on the same morning."""
        last_day = decided["renewal_day"].drop_nulls().to_numpy().max(initial=0) + 1
        days = np.arange(FIRST_DAY, last_day + 1)

        def shares(has_renewed: bool, pseudo_counts: list[float]) -> np.ndarray:
            rows = decided.filter(has_renewed=has_renewed)
            renewal, request = (
                rows[name].fill_null(last_day).to_numpy()[:, None] for name in ("renewal_day", "request_day")
            )
            is_open, has_asked, sizes = renewal >= days, request < days, rows["decisions"].to_numpy()
            seen = np.array([sizes @ (is_open & ~has_asked), sizes @ (is_open & has_asked)])
            return (seen + np.array(pseudo_counts)[:, None]) / (sizes.sum() + 1)

        # With no history, silence says nothing and a request is all but final.
        return cls(np.log(shares(False, [1, 1]) / shares(True, [1, 0.02])))

    def shift(self, days_after_due: np.ndarray, has_asked_to_cancel: np.ndarray) -> np.ndarray:
        day = np.clip(days_after_due - FIRST_DAY, 0, self.shifts.shape[1] - 1)
        return self.shifts[has_asked_to_cancel.astype(int), day]
