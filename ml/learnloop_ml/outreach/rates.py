"""Whether the messages were read."""

from datetime import timedelta

import polars as pl
from scipy.stats import binomtest

from learnloop_ml.outreach.settings import OutreachSettings

CONFIDENCE = 0.95
# Medians for e-mail in the education industry (Silverpop 2014).
BENCHMARKS = {"click_through_rate": 0.028, "click_to_open_rate": 0.143}


def message_rates(messages: pl.DataFrame, settings: OutreachSettings, zone: str = "UTC") -> pl.DataFrame:
    """Each rate with its Wilson interval, from `message_id`, `sent_at` and the last `opened_at` and `clicked_at`.

    A click proves an open, even where images were blocked. Mail scanners open a message and follow its links as it
    arrives, so their clicks have a rate of their own. Times are in UTC, and days begin in `zone`.
    """

    def is_by_scanner(column: str) -> pl.Expr:
        is_quick = pl.col(column) - pl.col("sent_at") < timedelta(seconds=settings.scanner_seconds)
        # Where the log has only dates, a click on the day of sending seems to take no time.
        is_date = pl.col(column).dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.time() == pl.time(0)
        return is_quick & ~is_date

    clicked = (~is_by_scanner("clicked_at")).any()
    each = messages.group_by("message_id").agg(
        clicked=clicked, opened=clicked | (~is_by_scanner("opened_at")).any(), scanned=is_by_scanner("clicked_at").any()
    )
    opens, clicks, scans = (int(each[name].sum()) for name in ("opened", "clicked", "scanned"))
    counts = {
        "open_rate": (opens, len(each)),
        "click_through_rate": (clicks, len(each)),
        "click_to_open_rate": (clicks, opens),
        "scanner_click_rate": (scans, len(each)),
    }
    rows = [
        (name, hits / tries, *binomtest(hits, tries).proportion_ci(CONFIDENCE, "wilson"), tries, BENCHMARKS.get(name))
        for name, (hits, tries) in counts.items()
        if tries
    ]
    return pl.DataFrame(rows, ["measure", "rate", "lower", "upper", "messages", "benchmark"], orient="row")
