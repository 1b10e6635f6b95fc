import polars as pl

from learnloop_ml.experiments.campaigns import as_experiments, campaign_start, qualified_learners, whole_arms
from tests.support.planted_experiments import day


def record(*rows):
    names = ["learner_id", "qualified_on", "arm", "send_time_arm", "items_arm"]
    days = pl.DataFrame([(learner, day(number), *arms) for learner, number, *arms in rows], names, orient="row")
    return days.with_columns(
        pl.col("send_time_arm", "items_arm").cast(pl.String),
        draw=pl.lit("outreach"),
        household="learner_id",
        weight=1.0,
    )


def sent(*rows):
    schema = {"learner_id": pl.String, "sent_on": pl.Date, "reason": pl.String}
    return pl.DataFrame([(learner, day(number), reason) for learner, number, reason in rows], schema, orient="row")


RECORD = record(
    ("dry", 0, "treatment", "usual", "popular"),
    ("a", 0, "treatment", None, "personal"),
    ("a", 10, "treatment", None, "personal"),
    ("a", 20, "treatment", "personal", "personal"),
    ("b", 10, "holdout", "usual", "popular"),
    ("b", 11, "holdout", "usual", "popular"),
    ("c", 15, "treatment", "usual", "popular"),
)


def test_a_campaign_starts_with_the_plan_behind_its_first_message():
    assert campaign_start(RECORD, sent(("b", 1, None), ("c", 16, "trial_ending"))) == day(15)
    assert campaign_start(RECORD, sent(("a", 40, None))) == day(40)


def test_learners_enter_each_test_on_the_first_day_that_they_qualify():
    messages = sent(("a", 12, "trial_ending"), ("c", 29, "trial_ending"))
    rows = as_experiments(qualified_learners(RECORD, day(10)), messages, 14, taken=["outreach_items"])
    assert rows.select("experiment", "learner_id", "variant", "assigned_on", "was_messaged").rows() == [
        ("outreach", "a", "treatment", day(10), True),
        ("outreach", "b", "control", day(10), False),
        ("outreach", "c", "treatment", day(15), False),
        ("outreach_send_time", "c", "control", day(15), None),
        ("outreach_send_time", "a", "personal", day(20), None),
        ("learnloop_outreach_items", "a", "personal", day(10), None),
        ("learnloop_outreach_items", "c", "control", day(15), None),
    ]


def test_a_newsletter_to_both_arms_does_not_count_beside_our_messages():
    newsletter = [("a", 16, None), ("b", 16, None), ("c", 16, None)]

    def messaged(*messages):
        rows = as_experiments(qualified_learners(RECORD, day(10)), sent(*messages), 14, taken=[])
        return rows.filter("was_messaged")["learner_id"].to_list()

    assert messaged(*newsletter, ("a", 12, "trial_ending")) == ["a"]
    assert messaged(*newsletter) == ["a", "b", "c"]


def test_without_a_record_everyone_enters_at_the_start_or_at_sign_up():
    arms = pl.DataFrame({"learner_id": ["old", "new", "recorded"], "signed_up_on": [day(0), day(15), day(30)]})
    rows = whole_arms(arms.with_columns(household="learner_id", arm=pl.lit("holdout")), "outreach", day(10), day(30))
    assert rows.select("learner_id", "assigned_on").rows() == [("old", day(10)), ("new", day(15))]
