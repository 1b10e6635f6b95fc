"""The retention model in service: curves per plan, from which forecasts and values follow."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.retention.forecast import QUANTITIES, Outlook, forecast_moments, forecast_table
from learnloop_ml.retention.moves import Moves
from learnloop_ml.retention.plans import MONTHS, Clock, PlanModel, by_clock, plan_names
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

    def outlook(self, clock: Clock, is_open_ended: bool = False) -> Outlook:
        """A plan with no curve borrows that of the busiest plan with the same unit, unless it is bought for life."""
        unit = clock[1]
        if clock in self.plans:
            moves = Moves.fit(self.moves.filter(plan=clock[0]), self.plans, self.settings.discount_rate)
            return Outlook(
                unit, self.plans[clock].forecaster, self.signals, moves=moves if unit == "renewal" else Moves()
            )
        donors = [plan for (_, its_unit), plan in self.plans.items() if its_unit == unit]
        if is_open_ended or not donors:
            return Outlook(unit, None, self.signals)
        return Outlook(unit, max(donors, key=lambda plan: plan.decisions).forecaster, self.signals, is_borrowed=True)

    def predict(self, tables: Tables, as_of: date) -> dict[str, pl.DataFrame]:
        """Values and forecasts. The total forecast is left out if a renewing plan has no curve to borrow."""
        terms = tables["term_traits"].select("learner_id", "cohort", "plan", "price", "earned").collect()
        usual = terms.group_by("plan").agg(usual=pl.col("price").median())
        today = tables["subscriber_clocks"].filter(day=as_of).collect()
        today = today.join(usual, on="plan", maintain_order="left").with_columns(
            pl.col("price").fill_null(pl.col("usual"))
        )
        has_prices, level = terms["price"].count() > 0, self.settings.interval

        residuals = [residual_values(Outlook("week", None, self.signals), today.clear(), as_of, self.settings)]
        total, is_whole = np.zeros((3, len(QUANTITIES), MONTHS)), True
        forecasts = [
            forecast_table(total, as_of, level, has_prices).with_columns(plan=pl.lit(""), is_borrowed=False).clear()
        ]
        names = plan_names(tables)
        for clock, subscribers in by_clock(today).items():
            outlook = self.outlook(clock, is_open_ended=subscribers["term_days"].count() == 0)
            residuals.append(residual_values(outlook, subscribers, as_of, self.settings))
            if outlook.unit == "renewal" and not outlook.shifts:
                is_whole = False
                continue
            total += (moments := forecast_moments(outlook, subscribers, as_of))
            forecast = forecast_table(moments, as_of, level, subscribers["price"].count() > 0)
            forecasts.append(forecast.with_columns(plan=pl.lit(names[clock]), is_borrowed=outlook.is_borrowed))

        results = value_tables(pl.concat(residuals), terms, self.settings.margin)
        if is_whole:
            results["plan_forecast"] = pl.concat(forecasts).select("plan", pl.exclude("plan"))
            results["subscriber_forecast"] = forecast_table(total, as_of, level, has_prices)
        return results


def borrowing_notes(results: Mapping[str, pl.DataFrame]) -> list[str]:
    if "plan_forecast" not in results:
        return []
    names = results["plan_forecast"].filter("is_borrowed")["plan"].unique().sort()
    return [
        f"{name} has no curve yet, so its forecast borrows the busiest plan's, with a wider interval." for name in names
    ]
