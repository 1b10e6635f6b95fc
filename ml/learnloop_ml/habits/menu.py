"""The plans that a learner could choose on each occasion, and at what price."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from learnloop_ml.habits.switching import Switching

KINDS = ["sign_up", "trial_end", "later", "renewal", "lapsed"]
LINEAR = ["price", "price_level", "inertia", "auto_renew_inertia"]
MOST_PLANS, FEWEST_PURCHASES, OPEN_ENDED_MONTHS = 8, 5, 36


@dataclass(frozen=True)
class Menu:
    plans: Sequence[str]
    months: np.ndarray
    usual_prices: np.ndarray
    """Each plan's median price, which also stands in for an unknown one."""
    switching: Switching

    @classmethod
    def of(cls, occasions: pl.DataFrame, offers: pl.DataFrame) -> Self:
        sales = occasions.group_by(plan=pl.col("chosen_plan").cast(pl.String)).len()
        plans = (
            offers.group_by("plan")
            .agg(pl.col("months").median().fill_null(OPEN_ENDED_MONTHS), pl.col("price").median().fill_null(0))
            .join(sales.filter(pl.col("len") >= FEWEST_PURCHASES), "plan")
            .sort("len", "plan", descending=[True, False])
            .head(MOST_PLANS)
            .sort("months", "plan")
        )
        names, months, usual_prices = plans["plan"].to_list(), plans["months"].to_numpy(), plans["price"].to_numpy()
        menu = cls(names, months, usual_prices, Switching(np.ones((len(names) + 1, len(names))), 0))
        if len(names) < 2:
            return menu
        bought = occasions.filter(menu.numbers(occasions["chosen_plan"]) >= 0)
        current, chosen = menu.numbers(bought["current_plan"]), menu.numbers(bought["chosen_plan"])
        return replace(menu, switching=Switching.fit(menu.dearer(menu.prices(bought, offers)), current, chosen))

    def dearer(self, prices: np.ndarray) -> np.ndarray:
        """How far each price lies above its plan's usual one, in `price_unit`s."""
        return (prices - self.usual_prices) / self.price_unit

    @property
    def price_unit(self) -> float:
        """Priors are stated for prices in this unit, so that they hold in any currency."""
        return float(np.abs(self.usual_prices).mean()) or 1.0

    def numbers(self, plans: pl.Series) -> np.ndarray:
        """Each plan's place on the menu, and -1 for none or another."""
        return plans.cast(pl.Enum(self.plans), strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()

    def prices(self, occasions: pl.DataFrame, offers: pl.DataFrame) -> np.ndarray:
        """A column per plan, NaN where it is not on offer. A subscriber can always keep their own plan."""
        current, columns = self.numbers(occasions["current_plan"]), []
        for number, (plan, usual) in enumerate(zip(self.plans, self.usual_prices, strict=True)):
            listed = offers.filter(plan=plan).select("day", pl.col("price").fill_null(usual))
            price = occasions.select("day").join(listed, "day", "left", maintain_order="left")["price"].to_numpy()
            own = occasions["current_price"].fill_null(usual).to_numpy()
            columns.append(np.where(np.isnan(price) & (current == number), own, price))
        return np.column_stack(columns)

    def features(self, occasions: pl.DataFrame, prices: np.ndarray) -> sparse.csr_array:
        """A row per occasion and plan. The columns are those of `feature_sds`.

        Price enters twice, as in a nested logit: its level moves buying at all, and its differences move buyers from
        plan to plan. With one coefficient, those who only switched plans would be read as lost demand.
        """
        count, plans = prices.shape
        plan, current = np.arange(plans), self.numbers(occasions["current_plan"])
        kind = occasions["kind"].cast(pl.Enum(KINDS)).to_physical().to_numpy()[:, None].astype(int)
        is_kept = current[:, None] == plan
        dearer = self.dearer(prices)
        level = self.switching.price_level(dearer, current)[:, None]
        first = len(LINEAR)
        entries = [
            (0, np.nan_to_num(dearer) - level),
            (1, level),
            (2, is_kept),
            (3, is_kept & occasions["auto_renew"].to_numpy()[:, None]),
            (first + plan, 1.0),
            (first + plans + kind, 1.0),
            (first + plans + len(KINDS) + kind * plans + plan, 1.0),
        ]
        columns, values = (
            np.stack([np.broadcast_to(entry[part], prices.shape) for entry in entries], axis=-1).ravel()
            for part in (0, 1)
        )
        firsts = np.arange(count * plans + 1) * len(entries)
        return sparse.csr_array((values, columns, firsts), (count * plans, len(self.feature_sds)))

    @property
    def feature_sds(self) -> np.ndarray:
        """The priors of those in LINEAR, each plan, each kind of occasion, and their pairs."""
        counts = [len(LINEAR), len(self.plans), len(KINDS), len(KINDS) * len(self.plans)]
        return np.repeat([3.0, 3.0, 3.0, 1.0], counts)
