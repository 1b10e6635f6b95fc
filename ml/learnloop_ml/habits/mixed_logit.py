"""The likelihood of contract choice, with each learner's tastes summed out over fixed nodes."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import ndtri, softmax
from scipy.stats import qmc

from learnloop_ml.habits.layout import Layout
from learnloop_ml.habits.menu import Menu

SHAPES = {"length_power": 0.5, "keenness_sd": 1.0, "plan_taste_sd": 1.0, "price_sd": 1.0}
"""The parameters that act non-linearly, with the prior standard deviation of the power and of each log spread."""
PRICE_NODES, PRICE_SHARES = np.array([-np.sqrt(3), 0, np.sqrt(3)]), np.array([1, 4, 1]) / 6


def spread_of(shape: np.ndarray) -> np.ndarray:
    return np.exp(shape - 0.5)


@dataclass(frozen=True)
class Tastes:
    """The nodes: standard normal tastes, each paired with one of three levels of price sensitivity."""

    keenness: np.ndarray
    for_plans: np.ndarray
    price_levels: np.ndarray
    """A row per level, which marks its nodes."""
    price_nodes: np.ndarray
    log_shares: np.ndarray


def taste_nodes(plans: int, shapes: list[str]) -> Tastes:
    if "keenness_sd" not in shapes:
        return Tastes(np.zeros(1), np.zeros((plans, 1)), np.ones((1, 1)), np.zeros(1), np.zeros(1))
    nodes, shares = (PRICE_NODES, PRICE_SHARES) if "price_sd" in shapes else (np.zeros(1), np.ones(1))
    halves = ndtri(qmc.Halton(plans + 1, rng=0).random(36)).reshape(len(nodes), -1, plans + 1)
    # Mirrored and whitened, so that the mean and covariance are exact at each level of price sensitivity.
    left, _, right = np.linalg.svd(halves, full_matrices=False)
    halves = np.sqrt(halves.shape[1]) * left @ right
    draws = np.concatenate([halves, -halves], axis=1).reshape(-1, plans + 1).T
    levels = np.repeat(np.eye(len(nodes)), 72 // len(nodes), axis=1)
    return Tastes(draws[0], draws[1:], levels, nodes, np.log(shares @ levels * len(nodes) / 72))


class ChoiceLikelihood:
    """Occasions are sorted by `learner` and `day`. Parameters: the curves' weights, the menu's features, the shapes."""

    def __init__(
        self, layout: Layout, menu: Menu, shapes: list[str], occasions: pl.DataFrame, prices: np.ndarray
    ) -> None:
        self.layout, self.kernels, self.shapes = layout, layout.kernels, shapes
        self.linear_sds, self.shape_sds = menu.feature_sds, np.array([SHAPES[name] for name in shapes])
        self._bins, self._features = layout.bins(occasions), menu.features(occasions, prices)
        self._is_offered, self._log_lengths = ~np.isnan(prices), np.log(menu.months / menu.months.min())
        self._prices = np.nan_to_num(prices) / menu.price_unit
        self._chosen = (menu.numbers(occasions["chosen_plan"])[:, None] == np.arange(len(menu.plans))).astype(float)
        self._tastes = taste_nodes(len(menu.plans), shapes)
        _, self._firsts, self._learner = np.unique(occasions["learner"], return_index=True, return_inverse=True)
        self._by_learner = sparse.csr_array((np.ones(len(prices)), (self._learner, np.arange(len(prices)))))

    def _values(self, parameters: np.ndarray) -> dict[str, float]:
        given = zip(self.shapes, parameters[len(parameters) - len(self.shapes) :], strict=True)
        return dict.fromkeys(SHAPES, 0.0) | {
            name: float(shape if name == "length_power" else spread_of(shape)) for name, shape in given
        }

    def _evaluate(self, parameters: np.ndarray) -> None:
        """A plan's odds at a node are a product of the occasion's part and the node's, so sums are matrix products."""
        values, tastes = self._values(parameters), self._tastes
        self._curves = self.layout.predictor(self._bins, parameters)
        loadings = np.exp(values["length_power"] * self._log_lengths)
        # Were their size free, the power would grow without end to let the curves shrink towards their prior.
        self._loadings = loadings / np.sqrt(np.mean(loadings**2))
        linear = self._features @ parameters[self.layout.size : self.layout.size + len(self.linear_sds)]
        self._utility = np.outer(self._curves, self._loadings) + linear.reshape(self._prices.shape)
        self._taste = values["keenness_sd"] * tastes.keenness + values["plan_taste_sd"] * tastes.for_plans
        self._per_price = values["price_sd"] * tastes.price_nodes
        odds = np.exp(self._utility[:, None] + self._per_price[:, None] * self._prices[:, None])
        self._odds = (odds * self._is_offered[:, None]).reshape(len(odds), -1)
        self._node_odds = (tastes.price_levels[:, None] * np.exp(self._taste)).reshape(self._odds.shape[1], -1)
        self._totals = self._odds @ self._node_odds
        self._totals += 1

    def _log_probabilities(self, summed: sparse.csr_array) -> np.ndarray:
        """The log chance, at each node, of the choices on the occasions that each row of `summed` marks."""
        spent = summed @ (self._chosen * self._prices).sum(axis=1)
        per_price = self._per_price @ self._tastes.price_levels
        bought = np.column_stack([summed @ self._chosen, spent]) @ np.vstack([self._taste, per_price])
        return bought - summed @ np.log(self._totals) + (summed @ (self._chosen * self._utility).sum(axis=1))[:, None]

    def _per_plan(self, columns: np.ndarray) -> np.ndarray:
        return columns.reshape(len(columns), -1, self._prices.shape[1]).sum(axis=1)

    def score(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        self._evaluate(parameters)
        tastes, values = self._tastes, self._values(parameters)
        beliefs = self._log_probabilities(self._by_learner) + tastes.log_shares
        highest = beliefs.max(axis=1, keepdims=True)
        beliefs = np.exp(beliefs - highest)
        evidence = beliefs.sum(axis=1, keepdims=True)
        beliefs /= evidence
        scaled = beliefs[self._learner] / self._totals
        by_level = self._odds * (scaled @ self._node_odds.T)
        self._expected = self._per_plan(by_level)
        residuals = self._chosen - self._expected

        levels, plans = len(tastes.price_nodes), self._prices.shape[1]
        expected = (self._odds.T @ scaled * self._node_odds).reshape(levels, plans, -1).sum(axis=0)
        surplus = (self._by_learner @ self._chosen).T @ beliefs - expected
        spent = self._by_learner @ (self._chosen * self._prices).sum(axis=1) @ beliefs @ tastes.price_levels.T
        spent -= np.einsum("olp,op->l", by_level.reshape(-1, levels, plans), self._prices)
        centred = self._log_lengths - np.average(self._log_lengths, weights=self._loadings**2)
        derivatives = {
            "length_power": self._curves @ residuals @ (self._loadings * centred),
            "keenness_sd": values["keenness_sd"] * (surplus * tastes.keenness).sum(),
            "plan_taste_sd": values["plan_taste_sd"] * (surplus * tastes.for_plans).sum(),
            "price_sd": values["price_sd"] * spent @ tastes.price_nodes,
        }
        gradient = [self.layout.gradient(self._bins, residuals @ self._loadings), self._features.T @ residuals.ravel()]
        return float((highest + np.log(evidence)).sum()), np.concatenate(
            [*gradient, [derivatives[name] for name in self.shapes]]
        )

    def information(self, parameters: np.ndarray) -> np.ndarray:
        """That of a plain logit at the expected chances, which treats a learner's occasions as independent."""
        self.score(parameters)
        probabilities, (count, plans) = self._expected, self._expected.shape

        def summed_features(weights: np.ndarray) -> sparse.csr_array:
            summing = sparse.csr_array((weights.ravel(), np.arange(count * plans), np.arange(count + 1) * plans))
            return summing @ self._features

        leaning, means = (
            probabilities * (self._loadings - (probabilities @ self._loadings)[:, None]),
            summed_features(probabilities),
        )
        curves = self.layout.gram(self._bins, leaning @ self._loadings)
        crossed = np.array([self.layout.gradient(self._bins, row) for row in summed_features(leaning).T.toarray("C")])
        linear = (self._features.T @ (self._features * probabilities.reshape(-1, 1)) - means.T @ means).toarray()
        return np.block([[curves, crossed.T], [crossed, linear]])

    def beliefs(self, parameters: np.ndarray) -> np.ndarray:
        """The chance of each node on each occasion, given the learner's earlier choices alone."""
        self._evaluate(parameters)
        own = self._log_probabilities(sparse.eye_array(len(self._prices), format="csr"))
        earlier = own.cumsum(axis=0) - own
        return softmax(earlier - earlier[self._firsts][self._learner] + self._tastes.log_shares, axis=1)

    def probabilities(self, parameters: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
        """The chance of each plan on each occasion."""
        self._evaluate(parameters)
        return self._per_plan(self._odds * (beliefs / self._totals @ self._node_odds.T))
