"""Fitted curves as rows of `retention_fits` and `retention_curves`."""

import json
from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.special import chdtrc

from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.lifetimes import counts_log_likelihood, kaplan_meier, totals
from learnloop_ml.retention.selection import Selection, bic, log_likelihood, percent_error

KAPLAN_MEIER = "kaplan_meier"
WITHOUT_SHAPE = {"discrete_weibull": "geometric", "beta_discrete_weibull": "beta_geometric"}
FIT_MEASURES = ["log_likelihood", "aic", "bic", "percent_error", "heldout_log_loss", "heldout_percent_error"]
FIT_COLUMNS = pl.Schema(
    {"model": pl.String(), "is_selected": pl.Boolean(), "parameters": pl.String()}
    | dict.fromkeys([*FIT_MEASURES, "duration_statistic", "duration_p_value"], pl.Float64())
    | {"decisions": pl.Int64(), "leavers": pl.Int64()}
)
CURVE_COLUMNS = pl.Schema(
    {"model": pl.String(), "is_selected": pl.Boolean(), "period": pl.Int32()}
    | dict.fromkeys(["survival", "lower", "upper", "residual_lifetime", "at_risk"], pl.Float64())
)


def fit_rows(counts: pl.DataFrame, selection: Selection | None, is_maximum: bool = True) -> pl.DataFrame:
    """The test of duration dependence needs maxima of the likelihood, so a fit with a prior has none."""
    counts, rows = totals(counts), list[dict[str, object]]()
    if counts.height:
        observed = counts_log_likelihood(counts, (counts["leavers"] / counts["at_risk"]).to_numpy())
        rows.append({"model": KAPLAN_MEIER, "is_selected": False, "parameters": "{}", "log_likelihood": observed})
    curves: Mapping[str, Curve] = selection.curves if selection else {}
    for name, curve in curves.items():
        assert selection
        row = {"model": name, "is_selected": name == selection.selected, "parameters": json.dumps(curve.parameters)}
        row |= {"log_likelihood": (fit := log_likelihood(curve, counts))}
        row |= {f"heldout_{metric}": value for metric, value in selection.heldout.get(name, {}).items()}
        if counts.height:
            row |= {"aic": 2 * curve.family.size - 2 * fit, "bic": bic(curve, counts)}
            row |= {"percent_error": percent_error(curve, counts)}
        if is_maximum and (simpler := curves.get(WITHOUT_SHAPE.get(name, ""))):
            statistic = max(2 * (curve.log_likelihood - simpler.log_likelihood), 0.0)
            row |= {"duration_statistic": statistic, "duration_p_value": float(chdtrc(1, statistic))}
        rows.append(row)
    sizes = {"decisions": int(counts["at_risk"].sum()), "leavers": int(counts["leavers"].sum())}
    return pl.DataFrame([row | sizes for row in rows], schema=FIT_COLUMNS)


def curve_rows(
    counts: pl.DataFrame, selection: Selection | None, last_period: int, level: float, discount_rate: float | None
) -> pl.DataFrame:
    """`discount_rate` is per period, and None where periods are not paid for one by one."""
    parts = [pl.DataFrame(schema=CURVE_COLUMNS)]
    if counts.height:
        parts.append(kaplan_meier(counts, level).with_columns(model=pl.lit(KAPLAN_MEIER), is_selected=False))
    periods = np.arange(last_period + 1)
    for name, curve in selection.curves.items() if selection else ():
        assert selection
        lower, upper = curve.interval(periods, level)
        columns = {"period": periods, "survival": curve.survival(periods), "lower": lower, "upper": upper}
        if discount_rate is not None:
            columns["residual_lifetime"] = np.append(np.nan, curve.residual_lifetime(periods[1:], discount_rate))
        parts.append(
            pl.DataFrame({"model": name, "is_selected": name == selection.selected, **columns}, nan_to_null=True)
        )
    return pl.concat(parts, how="diagonal_relaxed").cast(CURVE_COLUMNS)
