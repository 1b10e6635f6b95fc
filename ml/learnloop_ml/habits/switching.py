"""How prices move buyers from plan to plan: the lower level of a nested logit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from learnloop_ml.core.errors import DidNotConverge

PRIOR_SD = 3.0


@dataclass(frozen=True)
class Switching:
    """P(plan j | a purchase) ∝ shares[current plan, j] · exp(per_price · dearer[j]).

    `dearer` has a row per occasion and a column per plan, with NaN for a plan that is not on offer.
    """

    shares: np.ndarray
    """At the usual prices. A row per current plan, and a last one for none."""
    per_price: float

    @classmethod
    def fit(cls, dearer: np.ndarray, current: np.ndarray, chosen: np.ndarray) -> Self:
        """A conditional logit on the purchases. `current` is -1 for none."""
        was_offered = ~np.isnan(dearer[np.arange(len(chosen)), chosen])
        dearer, current, chosen = dearer[was_offered], current[was_offered], chosen[was_offered]
        plans, absent = dearer.shape[1], np.where(np.isnan(dearer), -np.inf, 0)
        dearer, is_chosen = np.nan_to_num(dearer), chosen[:, None] == np.arange(plans)
        situations = np.eye(plans + 1)[current]

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(point[1:].reshape(-1, plans)[current] + point[0] * dearer + absent, axis=1)
            surplus = np.exp(logs) - is_chosen
            gradient = np.append((surplus * dearer).sum(), situations.T @ surplus) + point / PRIOR_SD**2
            return point @ point / (2 * PRIOR_SD**2) - logs[is_chosen].sum(), gradient

        result = minimize(loss, np.zeros(1 + (plans + 1) * plans), jac=True, method="L-BFGS-B", options={"ftol": 1e-7})
        if not result.success:
            raise DidNotConverge(f"switching between plans: {result.message}")
        return cls(softmax(result.x[1:].reshape(-1, plans), axis=1), float(result.x[0]))

    def price_level(self, dearer: np.ndarray, current: np.ndarray) -> np.ndarray:
        """The rise in all prices that buyers would mind as much as `dearer`: the inclusive value, as a price."""
        shares = self.shares[current] * ~np.isnan(dearer)
        # The limit at zero is the mean of the rises.
        per_price = self.per_price if abs(self.per_price) > 1e-6 else 1e-6
        return np.log(np.average(np.exp(per_price * np.nan_to_num(dearer)), axis=1, weights=shares)) / per_price
