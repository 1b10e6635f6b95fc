"""Outreach's own experiments, as rows like those of a team's `assignments`."""

from collections.abc import Collection
from datetime import date, timedelta

import polars as pl

from learnloop_ml.experiments.outcomes import CONTROL

MESSAGES, WHOLE_ARMS, SEND_TIME, ITEMS = "", "_whole_arms", "_send_time", "_items"
"""The kinds of test. Each is added to the name of the hold-out's draw to name an experiment."""
PLAN_DAYS = 7
"""A message goes out within this many days of its plan."""
LIFT_MEASURES = {"renewed": "renewal"}
ARM = pl.col("arm").replace("holdout", CONTROL)


def campaign_start(qualifications: pl.DataFrame, messages: pl.DataFrame) -> date:
    """The day of the plan behind the first message. Earlier plans were never sent, and would dilute the effect."""
    # A message without a reason may be a newsletter.
    ours = messages.drop_nulls("reason")
    first: date = (ours if len(ours) else messages).select(pl.col("sent_on").min()).item()
    plans = qualifications.filter(pl.col("qualified_on").is_between(first - timedelta(PLAN_DAYS), first))
    return plans.select(pl.col("qualified_on").max()).item() or first


def qualified_learners(qualifications: pl.DataFrame, start: date) -> pl.DataFrame:
    """Each learner on the first day from `start` on which they qualified for a message, for each kind of test.

    `qualifications` has `draw`, `learner_id`, `qualified_on`, `household`, `arm`, `weight`, `send_time_arm` and
    `items_arm`. Later days are left out, because whether a learner qualifies again depends on the first message.
    """
    is_treated = pl.col("arm") == "treatment"
    variants = {
        MESSAGES: ARM,
        SEND_TIME: pl.when(is_treated).then(pl.col("send_time_arm").replace("usual", CONTROL)),
        ITEMS: pl.when(is_treated).then(pl.col("items_arm").replace("popular", CONTROL)),
    }
    days = qualifications.filter(pl.col("qualified_on") >= start).sort("qualified_on", "learner_id")
    return pl.concat(
        days.with_columns(variant=variant, test=pl.lit(test), assigned_on="qualified_on")
        .drop_nulls("variant")
        .unique(["draw", "learner_id"], keep="first", maintain_order=True)
        .select("draw", "test", "learner_id", "variant", "assigned_on", "household", "weight")
        for test, variant in variants.items()
    )


def whole_arms(arms: pl.DataFrame, draw: str, start: date, until: date) -> pl.DataFrame:
    """For messages that went out before `until`, with no record of who qualified: everyone, from `start` or sign-up.

    `arms` has `learner_id`, `signed_up_on`, `household` and `arm`.
    """
    entrants = arms.with_columns(assigned_on=pl.max_horizontal("signed_up_on", pl.lit(start)))
    return entrants.filter(pl.col("assigned_on") < until).select(
        "learner_id", "assigned_on", "household", draw=pl.lit(draw), test=pl.lit(WHOLE_ARMS), variant=ARM, weight=1.0
    )


def as_experiments(rows: pl.DataFrame, messages: pl.DataFrame, days: int, taken: Collection[str]) -> pl.DataFrame:
    """Name each test, avoiding the team's `taken` names, and mark who `was_messaged` within `days`."""
    name = pl.col("draw") + pl.col("test")
    rows = rows.with_columns(experiment=pl.when(name.is_in(list(taken))).then("learnloop_" + name).otherwise(name))
    rows = rows.filter(pl.col("variant").n_unique().over("experiment") > 1).with_row_index()
    waited = (pl.col("sent_on") - pl.col("assigned_on")).dt.total_days()
    sent = rows.join(messages, on="learner_id").filter(waited.is_between(0, days, closed="left"))
    got_any = pl.col("index").is_in(sent["index"].implode())
    got_ours = pl.col("index").is_in(sent.drop_nulls("reason")["index"].implode())

    def share(got: pl.Expr, variant: str) -> pl.Expr:
        return got.filter(pl.col("variant") == variant).mean().over("experiment")

    # A newsletter that goes to both arms must not hide the messages that go to one.
    has_newsletter = (share(got_any, CONTROL) >= share(got_any, "treatment") / 2) & (share(got_ours, "treatment") > 0)
    was_messaged = pl.when(has_newsletter).then(got_ours).otherwise(got_any)
    has_holdout = pl.col("test").is_in([MESSAGES, WHOLE_ARMS])
    return rows.with_columns(was_messaged=pl.when(has_holdout).then(was_messaged)).drop("index")


def own_names(observed: pl.LazyFrame, draw: str) -> dict[str, str]:
    """The name of the experiment for each kind of test that this draw has."""
    return dict(observed.filter(draw=draw).select("test", "experiment").unique().collect().rows())


def campaign_lift(results: pl.DataFrame) -> pl.DataFrame:
    """One test's rows of `experiment_results`, in the columns of `campaign_lift`."""
    is_open = pl.col("verdict").is_in(["needs_more_time", "cannot_tell"]) & (pl.col("warning") == "")
    return results.drop_nulls("lower").select(
        measure=pl.col("metric").replace(LIFT_MEASURES),
        treatment=pl.col("control_mean") + pl.col("effect"),
        holdout="control_mean",
        lift="effect",
        lower="lower",
        upper="upper",
        lift_per_messaged="effect_per_messaged",
        treatment_households="households",
        holdout_households="control_households",
        warning=pl.when(is_open).then(pl.lit("The sample is too small to tell.")).otherwise("warning"),
        since="started_on",
    )
