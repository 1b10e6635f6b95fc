from datetime import date, timedelta

import polars as pl
import pytest

from learnloop.areas.worklist.ranking import build_worklist
from learnloop.settings.worklist import WorklistSettings
from learnloop.steps import Result, Step, Table
from learnloop.util.spreadsheets import as_csv
from learnloop.web.access import Access
from learnloop.web.server import serving_in_background
from tests.support.pages import get
from tests.support.toys import everyone, files_with, step

AS_OF = date(2025, 3, 10)
# The days of paid time left, the monthly revenue, and the chances of leaving in 30 days and of not renewing.
SUBSCRIBERS = {
    "lapsed": (-3, 39, 0.0, 0.9),
    "lapsed-annual": (-13, 25, 0.0, 0.98),
    "cancelled": (5, 20, 1.0, 1.0),
    "shaky": (0, 39, 0.4, 0.4),
    "shaky-later": (20, 39, 0.4, 0.4),
    "safe": (5, 39, 0.05, 0.05),
    "quitting": (200, 25, 0.3, 0.5),
}


def tables():
    others = ["trying", "hopeless", "behind", "quiet", "steady-1", "steady-2", "new"]
    subscribers = pl.DataFrame(
        [(name, *facts) for name, facts in SUBSCRIBERS.items()],
        ["learner_id", "days_left", "mrr_change", "p_leave_30d", "p_not_renew"],
        orient="row",
    ).with_columns(
        day=AS_OF,
        plan=pl.lit("plan"),
        unit=pl.lit("renewal"),
        paid_until=AS_OF + pl.duration(days="days_left"),
        has_asked_to_cancel=pl.col("learner_id") == "cancelled",
        reasons=pl.lit("Higher than usual: last active 12 days ago"),
    )
    facts = {"contract_state": pl.lit("paid"), "tenure_days": 3, "past_active_days": 1, "days_since_activity": 9}
    frames = {
        "learner_snapshots": pl.DataFrame({"learner_id": [*SUBSCRIBERS, *others]}).with_columns(
            day=AS_OF, past_terms=1, **facts
        ),
        **dict.fromkeys(["subscriber_clocks", "mrr_changes", "subscriber_risk"], subscribers),
        "learner_courses": {"learner_id": ["behind"] * 2, "course": ["Art", "Latin"], "ends_on": [None, AS_OF]},
        "course_standing": {"learner_id": ["behind"], "course": "Maths", "is_behind": True, "why": "Has not started."},
        "trial_conversion": {
            "learner_id": ["trying", "hopeless"],
            "p_convert": [0.5, 0.01],
            "trial_ends_on": AS_OF + timedelta(2),
            "reasons": "Higher than usual: 7 active days",
        },
        "reengagement": {"learner_id": others[3:6], "p_active_7d_before": 0.9, "p_active_7d": [0.2, 0.9, 0.85]},
        "new_learner_risk": {"learner_id": ["new"], "p_churn": 0.7, "reasons": "Nothing stands out"},
    }
    return {name: pl.LazyFrame(frame) for name, frame in frames.items()}


def test_each_learner_has_their_most_urgent_reason_and_most_at_stake_comes_first():
    rows = build_worklist(tables(), AS_OF, WorklistSettings(), 14)
    due_in = (pl.col("due_on") - AS_OF).dt.total_days()
    assert rows.select("priority", "learner_id", "reason", due_in, "value_at_stake").rows() == [
        (1, "lapsed", "payment_lapsed", 11, 35.1),
        (2, "lapsed-annual", "payment_lapsed", 1, 24.5),
        (3, "cancelled", "asked_to_cancel", 5, 20),
        (4, "shaky", "renewal_at_risk", 0, 15.6),
        (5, "trying", "trial_ending", 2, 9.75),
        (6, "quitting", "may_stop_early", 7, 7.5),
        (7, "behind", "falling_behind", 7, None),
        (8, "quiet", "going_quiet", 7, None),
        (9, "new", "new_learner_at_risk", 10, None),
    ]
    assert rows["why"][0] == "The payment due on 7 March has not come. Signs: last active 12 days ago."
    assert rows["why"][4] == "The trial's last day is 11 March, and it could go either way."
    assert rows.select("course", "why").row(6) == ("Art; Maths", "Behind in Maths. Has not started.")


def test_without_any_model_lapses_and_cancellations_are_still_listed():
    features = ("learner_snapshots", "subscriber_clocks", "mrr_changes", "learner_courses")
    rows = build_worklist({name: tables()[name] for name in features}, AS_OF, WorklistSettings(), 14)
    assert rows.select("learner_id", "risk", "value_at_stake").rows() == [
        ("lapsed", None, 39),
        ("lapsed-annual", None, 25),
        ("cancelled", None, 20),
    ]


@pytest.mark.parametrize(
    ("text", "written"),
    [("=1+1", "'=1+1"), (" @x", "' @x"), ("-2", "'-2"), ("a;=b", "a;'=b"), ("\t+1", "'\t+1"), ("a-b é", "a-b é")],
)
def test_text_stays_text_in_a_spreadsheet(text, written):
    assert pl.read_csv(as_csv(pl.DataFrame({"text": [text], "number": -2})), infer_schema=False).row(0) == (
        written,
        "-2",
    )


def test_an_erased_learner_leaves_the_csv_and_the_server_with_a_run_that_does_not_make_the_list(run_steps, toy_home):
    def list_everyone(inputs):
        rows = inputs["learners"].select("learner_id").collect().with_row_index("priority", 1)
        facts = {"reason": pl.lit("r"), "why": pl.lit("w"), "due_on": AS_OF, "risk": 0.5, "value_at_stake": 1.0}
        return Result({"worklist": rows.with_columns(**facts, plan=pl.lit("p"), course=pl.lit("c"))})

    table = Table("worklist", "Everyone.", ["priority"], has_csv=True)
    run_steps([Step("list_everyone", "Everyone", ["learners"], [table], list_everyone)])
    assert {"worklist.csv", "worklist.parquet"} <= {path.name for path in files_with("ann-4711", toy_home.outputs)}
    with serving_in_background(toy_home, Access(), port=0) as address:
        assert get(address, "/learners/ann-4711").status == 200
        (toy_home.data() / "erasures.csv").write_text("learner_id\nann-4711\n")
        run_steps([step("other", everyone)])
        assert files_with("ann-4711", toy_home.root) == []
        assert get(address, "/learners/ann-4711").status == 404
        assert [row["learner_id"] for row in get(address, "/api/worklist").json()["rows"]] == ["bob-4712", "cem-4713"]
