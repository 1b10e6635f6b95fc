import numpy as np
import polars as pl
import pytest

from tests.support.planted_experiments import analysed, day, planted, result


@pytest.mark.parametrize(("lift", "verdict"), [(0.05, "helps"), (-0.05, "harms"), (0, "no_large_effect")])
def test_a_planted_effect_is_found_and_put_in_words(lift, verdict):
    found = result(*planted(2000, lift), day(14))
    assert found["verdict"] == verdict
    assert found["effect"] == pytest.approx(14 * lift, abs=3 * found["standard_error"])
    assert ("is smaller than" if lift == 0 else f"new {verdict}") in found["sentence"]
    # Keenness makes three quarters of a household's variance, and 28 earlier days show most of it.
    assert 0.5 < found["variance_removed"] < 0.75


def test_standard_errors_match_the_spread_of_the_estimates():
    found = [result(*planted(300, 0.05, seed, entry_days=20, share=0.8), day(40)) for seed in range(100)]
    errors = np.array([(each["effect"] - 0.7) / each["standard_error"] for each in found])
    assert abs(errors.mean()) < 0.3 and 0.75 < errors.std() < 1.15


def test_a_rollout_during_a_rise_in_activity_is_no_effect():
    world = planted(3000, 0, entry_days=40, share=lambda entry: np.where(entry < 20, 0.1, 0.9), growth=0.005)
    found = result(*world, day(60))
    assert found["unadjusted_lower"] > 0.5
    assert found["lower"] < 0 < found["upper"]


def test_a_profile_that_the_experiment_changed_does_not_absorb_the_effect():
    assignments, tables = planted(1000, 0.1)
    tables["learners"] = tables["learners"].with_columns(program=assignments["variant"])
    assert result(assignments, tables, day(14))["effect"] == pytest.approx(1.4, abs=0.3)


def test_the_weeks_needed_come_true():
    assignments, tables = planted(2600, 0.02, seed=1, entry_days=364)

    def on(number):
        return result(assignments.filter(pl.col("assigned_on") < day(number)), tables, day(number))

    early = on(42)
    assert early["verdict"] == "needs_more_time" and f"about {early['weeks_needed']} more weeks" in early["sentence"]
    later = on(42 + 7 * early["weeks_needed"])
    wanted = max(abs(early["effect"]), 0.1 * early["control_mean"] - abs(early["effect"]))
    assert later["upper"] - later["effect"] == pytest.approx(wanted, rel=0.25)


def test_an_experiment_that_nobody_enters_any_more_promises_no_weeks():
    found = result(*planted(40, 0), day(60))
    assert (found["verdict"], found["weeks_needed"]) == ("cannot_tell", None)


def test_nothing_is_reported_before_the_window_is_over():
    analysis = analysed(*planted(50, 0.1), day(13))
    assert analysis.results.is_empty() and "test: active will be known from 2025-01-15." in analysis.notes


@pytest.mark.parametrize(
    ("share", "planned", "verdict", "warning"),
    [
        (0.5, None, "helps", ""),
        (0.9, None, "helps", "Give the planned split"),
        (0.9, {"control": 10, "new": 90}, "helps", ""),
        (0.6, {"control": 1, "new": 1}, "unreliable", "where the plan is 50.0% control to 50.0% new"),
        (0.875, None, "unreliable", "no usual split"),
    ],
)
def test_the_arms_sizes_are_checked(share, planned, verdict, warning):
    found = result(*planted(6000, 0.05, share=share), day(14), shares={"test": planned} if planned else {})
    assert found["verdict"] == verdict and warning in found["warning"] and bool(warning) == bool(found["warning"])


def test_an_experiment_without_a_control_says_so():
    assignments, tables = planted(20, 0)
    analysis = analysed(assignments.with_columns(pl.col("variant").replace("control", "old")), tables, day(14))
    assert analysis.warnings == ["test is not measured: it needs the variant control and another, and has new, old."]


@pytest.mark.parametrize("households", [2, 3, 5, 30])
def test_tiny_experiments_claim_nothing(households):
    for seed in range(5):
        results = analysed(*planted(households, 0, seed), day(14)).results
        assert all(results["verdict"] == "cannot_tell") and all(results["sentence"].str.contains("too little to tell"))
        assert not (results.filter(metric="active")["upper"] > 1).any()


def test_the_effect_per_message_needs_a_hold_out_that_was_left_alone():
    assignments, tables = planted(1000, 0.05)
    half = assignments.with_columns(was_messaged=(pl.col("variant") == "new") & (pl.int_range(pl.len()) % 2 == 0))
    found = result(half, tables, day(14))
    assert found["effect_per_messaged"] == pytest.approx(2 * found["effect"])
    found = result(assignments.with_columns(was_messaged=True), tables, day(14))
    assert found["verdict"] == "unreliable" and "says nothing" in found["sentence"]


def test_signing_up_on_the_day_of_assignment_is_not_adjusted_away():
    """Visitors are assigned, and only those who become active ever appear among the learners."""
    rng, ids = np.random.default_rng(0), pl.Series("learner_id", np.arange(4000)).cast(pl.String)
    is_treated = rng.random(4000) < 0.5
    joined = pl.LazyFrame(ids.filter(rng.random(4000) < 0.3 + 0.04 * is_treated))
    assignments = pl.DataFrame(ids).with_columns(
        experiment=pl.lit("page"), variant=np.where(is_treated, "new", "control"), assigned_on=day(0), household=ids
    )
    tables = {
        "learners": joined.with_columns(signed_up_on=day(0), age=9),
        "active_days": joined.with_columns(day=day(0), sessions=1, launches=0, minutes=1.0),
    }
    found = result(assignments, tables, day(14), "active")
    assert found["effect"] == pytest.approx(found["unadjusted_effect"]) and found["effect"] > 0.02
