from datetime import date

import polars as pl
import pytest

from learnloop.home import Home
from learnloop.web.access import Access
from learnloop.web.server import serving_in_background
from tests.support.pages import MARKUP, publish

AS_OF = date(2025, 3, 10)
ODD_ID = "https://lms.example/users/7?é#" + MARKUP


def listed(learner_id, *content_ids):
    strengths = {"popularity": 0.9, "content": 0.3, "collaborative": 0.0}
    return [
        {"learner_id": learner_id, "rank": rank, "content_id": content_id, "score": 1 / rank, "reason": MARKUP}
        | strengths
        | {"popularity_rank": 9 - rank, "content_rank": rank, "collaborative_rank": None}
        for rank, content_id in enumerate(content_ids, 1)
    ]


@pytest.fixture
def tables():
    ids = ["ann", "bob@example.com", ODD_ID, "seen-it-all"]
    return {
        "learners": pl.DataFrame({"learner_id": ids}).with_columns(
            signed_up_on=date(2025, 1, 6), trial_ends_on=None, timezone=pl.lit("Europe/Madrid")
        ),
        "content": [
            {"content_id": "a", "title": "Fractions", "url": "https://example.com/a"},
            {"content_id": "b", "title": MARKUP, "url": "javascript:alert(1)"},
            {"content_id": "c", "title": None, "url": None},
        ],
        "active_days": [{"learner_id": "ann", "day": date(2025, 3, day)} for day in (2, 3, 9)],
        "send_times": [{"learner_id": "ann", "weekday": 3, "start_hour": 18, "probabilities": [1 / 56] * 56}],
        "subscriber_risk": [{"learner_id": "ann", "p_leave_30d": 0.0, "p_not_renew": 0.8, "reasons": MARKUP}],
        "subscriber_value": [{"learner_id": "ann", "lifetime_value": 120.0, "residual_value": 42.0}],
        "recommendations": [*listed("ann", "b", "a", "c"), *listed("bob@example.com", "c"), *listed(ODD_ID, "a")],
        "newcomer_recommendations": [{"rank": 1, "content_id": "a", "score": 0.4, "reason": "A start"}],
        "worklist": pl.DataFrame(
            {
                "learner_id": ids[:3],
                "priority": [1, 2, 3],
                "reason": ["payment_lapsed", "falling_behind", "falling_behind"],
                "risk": [0.8, None, 0.5],
                "value_at_stake": [31.2, None, None],
                "why": ["The payment has not come.", "=1+1", MARKUP],
                "plan": ["monthly", None, MARKUP],
                "course": [None, "Art; Maths", "Maths 2"],
            }
        ).with_columns(due_on=date(2025, 3, 17)),
    }


@pytest.fixture
def home(tmp_path, tables):
    home = Home(tmp_path)
    publish(home, tables, AS_OF)
    home.report.write_text("<h1>The report</h1>")
    return home


@pytest.fixture
def address(home):
    with serving_in_background(home, Access(), port=0) as address:
        yield address
