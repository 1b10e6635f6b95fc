from datetime import datetime, timedelta

import polars as pl

from learnloop_ml.outreach.rates import message_rates
from learnloop_ml.outreach.settings import OutreachSettings


def rates(sent_at, *messages):
    """Each message is its id, and the seconds until its open and its click."""
    rows = [
        (name, sent_at, *(None if wait is None else sent_at + timedelta(seconds=wait) for wait in waits))
        for name, *waits in messages
    ]
    schema = {"message_id": pl.String} | dict.fromkeys(["sent_at", "opened_at", "clicked_at"], pl.Datetime)
    found = message_rates(pl.DataFrame(rows, schema, orient="row"), OutreachSettings(), "Europe/Madrid")
    return dict(found["measure", "rate"].rows())


def test_a_click_is_an_open_unless_it_is_a_scanners():
    shared = [("a", 600, 700), ("a", None, None)]
    found = rates(datetime(2025, 6, 20, 9), *shared, ("b", None, 900), ("c", 60, None), ("d", 0, 0), ("e", None, None))
    assert found == {
        "open_rate": 3 / 5,
        "click_through_rate": 2 / 5,
        "click_to_open_rate": 2 / 3,
        "scanner_click_rate": 1 / 5,
    }


def test_a_click_on_the_day_of_sending_counts_where_the_log_has_only_dates():
    midnight_in_madrid = datetime(2025, 6, 19, 22)
    assert rates(midnight_in_madrid, ("a", 0, 0), ("b", None, None))["click_through_rate"] == 0.5
