"""Contract choice: which plan a learner takes, if any, at the end of a trial or a term, or while without one."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import Tables
from learnloop_ml.core.threads import in_threads
from learnloop_ml.habits.layout import Layout
from learnloop_ml.habits.menu import LINEAR, Menu
from learnloop_ml.habits.mixed_logit import SHAPES, ChoiceLikelihood, spread_of
from learnloop_ml.habits.posterior import Posterior, Summed, fit_posterior
from learnloop_ml.habits.rows import attribute_names, in_chunks, numbered, numbered_learners, sample_learners, with_ids
from learnloop_ml.habits.shares import share_probabilities
from learnloop_ml.habits.terms import BY_OCCASION, COUNTS

FEWEST_OUTCOMES, FEWEST_REPEAT_BUYERS = 30, 100
OCCASIONS_AT_ONCE, WARM_UP_OCCASIONS = 20_000, 60_000


def read_occasions(tables: Tables, learners: pl.DataFrame) -> pl.DataFrame:
    """The occasions with the learner effect of each morning, where there is a session equation."""
    occasions = tables["choice_occasions"]
    if "choice_states" in tables:
        occasions = occasions.join(tables["choice_states"], ["learner_id", "day"], "left", maintain_order="left")
    else:
        occasions = occasions.with_columns(learner_effect=pl.lit(0.0))
    return numbered(occasions, learners)


def on_menu(menu: Menu, occasions: pl.DataFrame, offers: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    """The occasions that the menu can explain, and their prices: some plan was on offer, as was any that was chosen."""
    prices, chosen = menu.prices(occasions, offers), menu.numbers(occasions["chosen_plan"])
    is_offered = ~np.isnan(prices)
    was_offered = (chosen >= 0) & is_offered[np.arange(len(chosen)), chosen]
    kept = np.where(occasions["chosen_plan"].is_null(), is_offered.any(axis=1), was_offered)
    return occasions.filter(kept), prices[kept]


@dataclass(frozen=True)
class ChoiceEquation:
    layout: Layout
    menu: Menu
    shapes: list[str]
    posterior: Posterior
    left_out: list[str]
    shares: pl.DataFrame | None = None
    """The baseline, which gives the chances where it won on later occasions."""

    @classmethod
    def fit(cls, occasions: pl.DataFrame, offers: pl.DataFrame) -> Self:
        menu = Menu.of(occasions, offers)
        if menu.plans:
            occasions, prices = on_menu(menu, occasions, offers)
        purchases = occasions.drop_nulls("chosen_plan")
        # Where everyone buys on one kind of occasion and nobody on another, there is no choice to explain.
        chosen = pl.col("chosen_plan")
        surprises = occasions.group_by("kind").agg(n=pl.min_horizontal(chosen.count(), chosen.null_count()))["n"].sum()
        if not menu.plans or surprises < max(FEWEST_OUTCOMES, len(purchases) / 200):
            raise NotEnoughData(f"it needs {FEWEST_OUTCOMES} purchases, and like chances to buy that were let go")
        layout = Layout.of(occasions, [*COUNTS, "learner_effect", *BY_OCCASION, *attribute_names(occasions)])
        has_repeats = (purchases["learner"].unique_counts() > 1).sum() >= FEWEST_REPEAT_BUYERS
        has_prices = bool(
            (np.abs(prices - menu.usual_prices) > 0.02 * np.abs(menu.usual_prices)).any(axis=1).mean() > 0.02
        )
        renewing = occasions.filter(kind="renewal")["auto_renew"]
        is_identified = {
            "length_power": menu.months.max() > 1.5 * menu.months.min(),
            "keenness_sd": has_repeats,
            "plan_taste_sd": has_repeats and len(menu.plans) > 1,
            "price_sd": has_repeats and has_prices,
            "price": has_prices and len(menu.plans) > 1,
            "price_level": has_prices,
            "inertia": len(renewing) > 0 and len(menu.plans) > 1,
            "auto_renew_inertia": renewing.n_unique() > 1,
        }
        shapes = [name for name in SHAPES if is_identified[name]]

        def fitted(rows: pl.DataFrame, names: list[str], *start: np.ndarray) -> Posterior:
            parts = in_chunks(rows, OCCASIONS_AT_ONCE)
            likelihood = Summed(
                ChoiceLikelihood(layout, menu, names, part, menu.prices(part, offers)) for part in parts
            )
            # A prior too tight to move leaves a term out, and keeps every parameter in its place.
            likelihood.linear_sds[: len(LINEAR)] *= np.where([is_identified[name] for name in LINEAR], 1, 1e-6)
            return fit_posterior(likelihood, *start)

        # Most steps are taken on a sample, and the first without differences in taste, where a pass costs far less.
        sample = sample_learners(occasions, len(occasions) // 6, 0) if len(occasions) > WARM_UP_OCCASIONS else occasions
        posterior = fitted(sample, plain := [name for name in shapes if name == "length_power"])
        if shapes != plain:
            start = np.append(posterior.mean, np.zeros(len(shapes) - len(plain)))
            posterior = fitted(sample, shapes, start, posterior.hypers)
        if sample is not occasions:
            posterior = fitted(occasions, shapes, posterior.mean, posterior.hypers)
        left_out = [*layout.left_out, *(name for name, is_in in is_identified.items() if not is_in)]
        return cls(layout, menu, shapes, posterior, left_out)

    def likelihood(self, occasions: pl.DataFrame, prices: np.ndarray) -> ChoiceLikelihood:
        return ChoiceLikelihood(self.layout, self.menu, self.shapes, occasions, prices)

    def parameters(self) -> dict[str, list[float]]:
        """Those that the data identify. Price is in log-odds per unit of the currency."""
        band, first, unit = self.posterior.band, self.layout.size, self.menu.price_unit
        named = {name: band(first + number) for number, name in enumerate(LINEAR)}
        for index, name in enumerate(self.shapes, -len(self.shapes)):
            named[name] = band(index) if name == "length_power" else self.posterior.spread_band(index, spread_of)
        for name in {"price", "price_level", "price_sd"} & set(named):
            named[name] = [value / unit for value in named[name]]
        return {name: values for name, values in named.items() if name not in self.left_out}

    def probabilities(self, occasions: pl.DataFrame, offers: pl.DataFrame) -> pl.DataFrame:
        """The occasions on the menu, with `probabilities`: each plan's and then that of none, from earlier choices."""
        parts = in_chunks(occasions, OCCASIONS_AT_ONCE)
        return pl.concat(in_threads(lambda part: self._probabilities(*on_menu(self.menu, part, offers)), parts))

    def _probabilities(self, occasions: pl.DataFrame, prices: np.ndarray) -> pl.DataFrame:
        if occasions.is_empty():
            probabilities = prices
        elif self.shares is not None:
            probabilities = share_probabilities(self.shares, occasions, prices)
        else:
            likelihood = self.likelihood(occasions, prices)
            probabilities = likelihood.probabilities(self.posterior.mean, likelihood.beliefs(self.posterior.mean))
        return occasions.with_columns(
            probabilities=np.column_stack([probabilities, 1 - probabilities.sum(axis=1)]).clip(0, 1)
        )

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        learners = numbered_learners(tables)
        occasions = read_occasions(tables, learners).filter((pl.col("day") == as_of).any().over("learner"))
        faced = self.probabilities(occasions, tables["daily_offers"].collect()).filter(day=as_of)
        probability = pl.col("probabilities").arr.get
        plans = [
            pl.struct(plan=pl.lit(plan), probability=probability(number)) for number, plan in enumerate(self.menu.plans)
        ]
        choices = faced.select(
            "learner",
            next_choice=pl.col("kind").cast(pl.String),
            p_any_plan=1 - probability(-1),
            plan_probabilities=pl.concat_list(plans),
        )
        return {"plan_choices": with_ids(choices, learners)}
