"""The retention model in service: curves per plan, from which forecasts and values follow."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.forecast import QUANTITIES, RISKS, Outlook, forecast_moments, forecast_table
from learnloop_ml.retention.moves import Moves
from learnloop_ml.retention.plans import MONTHS, Clock, PlanModel, by_clock, plan_lengths, plan_names
from learnloop_ml.retention.priors import prior_for, uncertain
from learnloop_ml.retention.settings import RetentionSettings
from learnloop_ml.retention.signals import Signals
from learnloop_ml.retention.value import residual_values, value_tables


@dataclass(frozen=True)
class RetentionModel:
    plans: Mapping[Clock, PlanModel]
    signals: Signals
    moves: pl.DataFrame
    """As `plan_moves`."""
    settings: RetentionSettings

    def curve(self, plan: str, term_months: float) -> tuple[Curve, bool]:
        """A renewing plan's pooled curve, and whether it is assumed."""
        if fitted := self.plans.get((plan, "renewal")):
            return fitted.selection.curves[fitted.selection.selected], False
        return prior_for("renewal", term_months, self.plans, self.settings).curve, True

    def outlook(self, clock: Clock, term_months: float | None) -> Outlook:
        """A renewing plan with no curve gets an assumed one. A fixed term gets one only if there is one to borrow."""
        name, unit = clock
        if clock in self.plans:
            moves = Moves()
            if unit == "renewal":
                moves = Moves.fit(self.moves.filter(plan=name), self.curve, self.settings.discount_rate)
            return Outlook(unit, self.plans[clock].forecaster, self.signals, moves=moves)
        assumption = prior_for(unit, term_months, self.plans, self.settings)
        if unit == "week" and not (term_months and assumption.is_borrowed):
            return Outlook(unit, None, self.signals)
        return Outlook(unit, uncertain(assumption.curve), self.signals, True, assumption.is_borrowed)

    def predict(self, tables: Tables, as_of: date, risks: pl.DataFrame | None = None) -> dict[str, pl.DataFrame]:
        """`subscriber_value`, `cohort_value`, `plan_forecast` and `subscriber_forecast`.

        Args:
            tables: `subscriber_clocks` and `term_traits`.
            risks: `learner_id`, `p_not_renew` and `p_leave_30d`, from models that know more of each subscriber. They
                give the next renewal, or a fixed term's next 30 days, and the curve takes over after that.
        """
        terms = tables["term_traits"].select("learner_id", "cohort", "plan", "price", "earned").collect()
        today = _subscribers(tables["subscriber_clocks"].filter(day=as_of).collect(), terms, risks)
        has_prices, level = terms["price"].count() > 0, self.settings.interval
        names, lengths = plan_names(tables), plan_lengths(tables)

        known, assumed = np.zeros((2, 3, len(QUANTITIES), MONTHS))
        residuals = [residual_values(Outlook("week", None, self.signals), today.clear(), as_of, self.settings)]
        labels = {"plan": pl.lit(""), "is_assumed": pl.lit(False), "is_borrowed": pl.lit(False)}
        forecasts = [forecast_table(known, as_of, level, has_prices).with_columns(**labels).clear()]
        for clock, subscribers in by_clock(today).items():
            outlook = self.outlook(clock, lengths[clock])
            residuals.append(residual_values(outlook, subscribers, as_of, self.settings))
            moments = forecast_moments(outlook, subscribers, as_of)
            forecast = forecast_table(moments, as_of, level, subscribers["price"].count() > 0)
            forecasts.append(
                forecast.with_columns(
                    plan=pl.lit(names[clock]), is_assumed=outlook.is_assumed, is_borrowed=outlook.is_borrowed
                )
            )
            if outlook.is_assumed:
                # If one assumption is wrong so are the others, so their errors add up and do not average out.
                moments[1] += 2 * np.sqrt(np.maximum(moments[1] * assumed[1], 0))
                assumed += moments
            else:
                known += moments

        # Without prices, the share is of the renewals.
        measure = QUANTITIES.index("revenue" if has_prices else "renewals")
        shares = assumed[0, measure].cumsum() / np.maximum((known + assumed)[0, measure].cumsum(), 1e-12)
        total = forecast_table(known + assumed, as_of, level, has_prices).with_columns(assumed_share=shares.clip(0, 1))
        return value_tables(pl.concat(residuals), terms, self.settings.margin) | {
            "plan_forecast": pl.concat(forecasts).select("plan", pl.exclude("plan")),
            "subscriber_forecast": total,
        }

    def next_renewals(self, tables: Tables, as_of: date) -> pl.DataFrame:
        """Each subscriber's `p_renew` by the curves alone, and whether it `is_assumed`."""
        terms = tables["term_traits"].select("plan", "price").collect()
        today = _subscribers(tables["subscriber_clocks"].filter(day=as_of).collect(), terms, None)
        values = [residual_values(Outlook("week", None, self.signals), today.clear(), as_of, self.settings)]
        lengths = plan_lengths(tables)
        for clock, subscribers in by_clock(today.filter(unit="renewal")).items():
            values.append(residual_values(self.outlook(clock, lengths[clock]), subscribers, as_of, self.settings))
        return pl.concat(values).select("learner_id", "p_renew", "is_assumed")

    def assumption_notes(self, tables: Tables, results: Mapping[str, pl.DataFrame]) -> list[str]:
        """What the `results` of `predict` assume, in words."""
        assumed, lengths, notes = results["plan_forecast"].filter("is_assumed")["plan"], plan_lengths(tables), []
        for clock, name in plan_names(tables).items():
            if name in assumed and clock[1] == "renewal":
                assumption = prior_for("renewal", lengths[clock], self.plans, self.settings)
                source = "as on another plan of its length" if assumption.is_borrowed else "see retention.assumed_*"
                rate = float(assumption.curve.survival(1))
                notes.append(f"{name} has faced no renewal, so {rate:.0%} are assumed to renew ({source}).")
        if share := results["subscriber_forecast"]["assumed_share"][-1]:
            notes.append(f"{share:.0%} of the next 12 months' renewal payments rest on an assumption.")
        return notes


def _subscribers(clocks: pl.DataFrame, terms: pl.DataFrame, risks: pl.DataFrame | None) -> pl.DataFrame:
    """With their own risks, and their plan's median price where theirs is unknown."""
    usual = terms.group_by("plan").agg(usual=pl.col("price").median())
    priced = clocks.join(usual, on="plan", maintain_order="left").with_columns(
        pl.col("price").fill_null(pl.col("usual"))
    )
    unknown = priced.with_columns(pl.lit(None, pl.Float64).alias(name) for name in RISKS)
    return unknown if risks is None else unknown.update(risks, on="learner_id")
