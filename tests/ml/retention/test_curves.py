import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import beta, logit

from learnloop_ml.core.errors import DidNotConverge, NotEnoughData
from learnloop_ml.retention import fitting
from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.families import BETA_GEOMETRIC, DISCRETE_WEIBULL, FAMILIES, GEOMETRIC
from learnloop_ml.retention.fitting import fit_curve, fit_curves
from learnloop_ml.retention.lifetimes import Lifetimes, kaplan_meier
from learnloop_ml.retention.regressions import compare_regressions
from learnloop_ml.retention.survivors import project_survivors, survivor_counts
from tests.support.planted_retention import CHECK_VALUES, HIGH_END, REGULAR, draw_lifetimes


def curve_at(family, *point):
    return Curve(family, np.array(point), np.eye(len(point)), 0.0)


@pytest.mark.parametrize(("plan", "survivors"), [("high_end", HIGH_END), ("regular", REGULAR)])
def test_a_column_of_survivors_gives_the_published_fits(plan, survivors):
    projection = project_survivors(survivors[:8], periods_ahead=5)
    for name, (parameters, log_likelihood, _) in CHECK_VALUES[plan].items():
        assert list(projection.models[name].parameters.values()) == pytest.approx(parameters, abs=1e-4)
        assert projection.models[name].log_likelihood == pytest.approx(log_likelihood, abs=0.01)
    assert projection.forecast["survivors"][8:].to_list() == pytest.approx(survivors[8:], rel=0.03)


def test_the_likelihood_ratio_test_compares_each_model_with_its_shapeless_case():
    fits = {row["model"]: row for row in project_survivors(HIGH_END[:8]).fits.to_dicts()}
    assert fits["discrete_weibull"]["duration_statistic"] == pytest.approx(2 * (1637.09 - 1619.93), abs=0.03)
    assert fits["beta_discrete_weibull"]["duration_p_value"] == pytest.approx(0.00063, abs=1e-5)
    assert fits["beta_geometric"]["aic"] == pytest.approx(2 * 1611.16 + 4, abs=0.02)
    assert fits["beta_geometric"]["bic"] == pytest.approx(2 * 1611.16 + 2 * np.log(1000), abs=0.02)


@pytest.mark.parametrize(
    ("survivors", "cause"),
    [
        ([100], "one column"),
        ([1, 0.8, 0.7], "whole counts"),
        ([9, None, 3], "no gaps"),
        ([9, 5, 6], "rise in period 2"),
    ],
)
def test_a_bad_column_is_refused_with_its_cause(survivors, cause):
    with pytest.raises(ValueError, match=cause):
        project_survivors(survivors)


@pytest.mark.parametrize("survivors", [[50, 50, 50], [50, 0]])
def test_a_cohort_that_all_did_the_same_is_too_thin(survivors):
    with pytest.raises(NotEnoughData, match="who left and one who stayed"):
        project_survivors(survivors)


def test_odd_columns_give_falling_curves_inside_their_intervals():
    rng = np.random.default_rng(0)
    columns = [[2, 1], [3, 2, 0, 0], [100, 100, 100, 1], [100, 1, 1, 1, 1], [10**8, 10**8 - 1, 10**7, 10**7]]
    columns += [[n, *np.sort(rng.integers(1, n, rng.integers(1, 9)))[::-1]] for n in (3, 10, 1000) for _ in range(5)]
    for column in columns:
        curves = project_survivors(column).curves
        assert curves.select((pl.col("survival").diff().over("model") <= 1e-9).all()).item(), column
        assert curves.select(pl.col("survival").is_between("lower", "upper").all()).item(), column


def test_the_weibull_hazard_falls_as_its_formula_says():
    curve = curve_at(DISCRETE_WEIBULL, logit(0.142), np.log(0.55))
    hazard = curve.hazard(pl.DataFrame({"period": [1, 2, 3, 4, 22]}))
    assert 100 * hazard == pytest.approx([14.2, 6.9, 5.4, 4.7, 2.1], abs=0.05)


def test_a_subscriber_of_three_periods_renews_by_the_ratio_of_survivals():
    survival = kaplan_meier(survivor_counts(HIGH_END))["survival"]
    assert survival[4] / survival[3] == pytest.approx(0.908, abs=5e-4)
    curve = project_survivors(HIGH_END[:8]).selected
    assert 1 - curve.hazard(pl.DataFrame({"period": [4]})) == pytest.approx(curve.survival(4) / curve.survival(3))


def test_residual_lifetime_matches_closed_forms():
    assert project_survivors(HIGH_END[:8]).models["beta_geometric"].residual_lifetime(8, 0.1) == pytest.approx(
        7.530, abs=5e-4
    )
    assert curve_at(GEOMETRIC, logit(0.01)).residual_lifetime(3, 0.002) == pytest.approx(0.99 * 1.002 / 0.012)
    # Undiscounted, the beta-geometric's is (b + n - 1) / (a - 1), and infinite unless a > 1.
    assert curve_at(BETA_GEOMETRIC, logit(1.5 / 4), -np.log(4)).residual_lifetime(3, 0) == pytest.approx(9, rel=1e-3)
    assert curve_at(BETA_GEOMETRIC, logit(0.9 / 4), -np.log(4)).residual_lifetime(3, 0) == np.inf


def test_one_likelihood_covers_every_kind_of_censoring_and_late_entry():
    rng = np.random.default_rng(1)
    lifetime, entry = draw_lifetimes(rng, 30_000), rng.choice([0, 0, 3], 30_000)
    lifetime, entry = lifetime[lifetime > entry], entry[lifetime > entry]
    width = rng.choice([1, 3], len(entry))
    lower = np.minimum((lifetime - 1) // width * width, 12)
    upper = np.where(lower == 12, np.inf, lower + width)
    rows = Lifetimes.between(lower, upper, entry)
    curve = fit_curve(BETA_GEOMETRIC, rows)

    def loss(shapes):
        a, b = np.exp(shapes)
        leaving = beta(a, b + rows.lower) - np.where(rows.upper < np.inf, beta(a, b + rows.upper.clip(max=99)), 0)
        return -rows.weight @ np.log(leaving / beta(a, b + rows.entry))

    best = minimize(loss, [0, 0], method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-7})
    assert list(curve.parameters.values()) == pytest.approx(np.exp(best.x), rel=1e-4)
    assert curve.log_likelihood == pytest.approx(-best.fun)
    assert curve.point == pytest.approx([-1.0, -1.2], abs=0.06)


@pytest.mark.parametrize("row", [(2, 2, 0, 1), (1, 2, 2, 1), (1, 2, 0, -1), (1, np.nan, 0, 1), (np.nan, 2, 0, 1)])
def test_an_impossible_lifetime_is_refused(row):
    with pytest.raises(ValueError, match="entry <= lower < upper"):
        Lifetimes.between(*row)


def test_a_covariate_shifts_the_churn_parameter():
    rng = np.random.default_rng(2)
    days = rng.integers(0, 15, 20_000).astype(float)
    lifetime = draw_lifetimes(rng, len(days), churn=-0.3 - 0.1 * days)
    covariates = {"days": days, "noise": rng.integers(0, 2, len(days))}
    curve = fit_curve(
        BETA_GEOMETRIC, Lifetimes.from_durations(lifetime.clip(max=8), lifetime <= 8, covariates=covariates)
    )
    assert curve.effects["days"].per_unit == pytest.approx(-0.1, abs=0.01)
    assert abs(curve.effects["noise"].per_unit) < 3 * curve.effects["noise"].standard_error < 0.1


def test_a_fit_that_stops_short_raises(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_ITERATIONS", 2)
    with pytest.raises(DidNotConverge):
        fit_curve(BETA_GEOMETRIC, Lifetimes.from_counts(survivor_counts(HIGH_END)))


def test_kaplan_meier_agrees_with_lifelines_with_late_entry():
    from lifelines import KaplanMeierFitter

    rng = np.random.default_rng(3)
    lifetime, entry, seen = draw_lifetimes(rng, 3000), rng.integers(0, 5, 3000), rng.integers(5, 15, 3000)
    lifetime, entry, seen = (each[lifetime > entry] for each in (lifetime, entry, seen))
    periods, has_left = np.minimum(lifetime, seen), lifetime <= seen
    ours = kaplan_meier(Lifetimes.from_durations(periods, has_left, entry).counts())
    theirs = KaplanMeierFitter(alpha=0.1).fit(periods, has_left, entry=entry, timeline=ours["period"].to_numpy())
    assert ours["survival"].to_numpy() == pytest.approx(theirs.survival_function_.to_numpy().ravel())
    assert ours.select("lower", "upper").to_numpy() == pytest.approx(theirs.confidence_interval_.to_numpy())


def test_late_entrants_are_not_at_risk_before_they_enter():
    lifetimes = Lifetimes.from_durations([1, 5, 5, 5], [True, False, False, False], entry=[0, 0, 3, 3])
    assert kaplan_meier(lifetimes.counts())["survival"][1] == 0.5


def test_kaplan_meier_is_never_certain():
    assert kaplan_meier(survivor_counts([10, 10])).row(1)[1:4] == pytest.approx((1, 0.05**0.1, 1))
    assert kaplan_meier(survivor_counts([10, 0])).row(1)[1:4] == pytest.approx((0, 0, 1 - 0.05**0.1))


@pytest.mark.parametrize("name", [*FAMILIES, "kaplan_meier"])
def test_intervals_cover_the_truth_nine_times_in_ten(name):
    rng, repeats, size = np.random.default_rng(4), 600, 500
    family = FAMILIES.get(name, BETA_GEOMETRIC)
    truth = {each: {"churn": -1.5, "spread": -1.2, "shape": -0.2}[each] for each in family.coordinates}
    lifetime, seen = draw_lifetimes(rng, repeats * size, **{"spread": -15} | truth), rng.integers(3, 13, repeats * size)
    periods, has_left, group = np.minimum(lifetime, seen), lifetime <= seen, np.arange(repeats * size) // size
    if name == "kaplan_meier":
        at = [1, 6, 10]
        samples = zip(periods.reshape(repeats, -1), has_left.reshape(repeats, -1), strict=True)
        tables = [kaplan_meier(Lifetimes.from_durations(*sample).counts()) for sample in samples]
        limits = np.array([table.select("lower", "upper").to_numpy()[at].T for table in tables])
    else:
        at = [1, 6, 24]
        limits = np.array(
            [each.interval(at) for each in fit_curves(family, Lifetimes.from_durations(periods, has_left, group=group))]
        )
    true = curve_at(family, *truth.values()).survival(at)
    coverage = ((limits[:, 0] <= true) & (true <= limits[:, 1])).mean(axis=0)
    print(f"{name} covers {coverage.round(3)} at periods {at}")
    assert np.all((coverage >= 0.85) & (coverage <= 0.95))


def test_regressions_fit_well_and_forecast_badly():
    rows = compare_regressions(survivor_counts(HIGH_END)).filter(period=12)
    scores = {name: rest for name, *rest in rows.select("model", "r_squared", "later_percent_error", "survival").rows()}
    assert all(scores[name][0] > 0.9 and scores[name][1] > 20 for name in ("linear", "quadratic", "exponential"))
    assert scores["quadratic"][2] > HIGH_END[7] / 1000
    assert scores["beta_geometric"][1] == pytest.approx(2.8, abs=0.05)
