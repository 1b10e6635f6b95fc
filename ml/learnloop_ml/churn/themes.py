"""Features grouped into themes, each with a name and a sentence.

Overlapping features split the credit between them, so contributions are added up by theme. A theme's sentence is a fact
about the learner, which stays true whichever way the model has learnt to read it.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import polars as pl

from learnloop_ml.churn.own_features import OWN_PREFIX


@dataclass(frozen=True)
class Theme:
    fact: pl.Expr
    """Empty for a learner of whom there is nothing to tell."""
    features: list[str] = field(default_factory=list)


def _whole(name: str, times: float = 1) -> pl.Expr:
    return (pl.col(name) * times).round().cast(pl.Int64, strict=False)


def _count(name: str, noun: str, times: float = 1) -> pl.Expr:
    number = _whole(name, times).abs()
    return pl.format("{} {}", number, pl.when(number == 1).then(pl.lit(noun)).otherwise(pl.lit(f"{noun}s")))


def _by_sign(name: str, below: pl.Expr, zero: str, above: pl.Expr) -> pl.Expr:
    value = pl.col(name)
    return pl.when(value < 0).then(below).when(value > 0).then(above).when(value == 0).then(pl.lit(zero))


_DAYS_LEFT = _count("days_left", "day")
_TIME_LEFT = _by_sign(
    "days_left", pl.format("paid time ran out {} ago", _DAYS_LEFT), "paid time ends today", _DAYS_LEFT + " left"
)
_LATENESS = _by_sign(
    "days_late", pl.lit("last paid early"), "last paid on time", "last paid " + _count("days_late", "day") + " late"
)
_HOUSEHOLD = pl.when(pl.col("sibling_cancellations_90d") + pl.col("sibling_churns_90d") > 0).then(
    pl.format(
        "{} and {} in the household in 90 days",
        _count("sibling_cancellations_90d", "cancellation"),
        _count("sibling_churns_90d", "departure"),
    )
)
_TREND = pl.format(
    "{} in the last 30, against {} in the 30 before",
    _count("attendance_30d", "active day", 30),
    _whole("active_days_month_before"),
)
_RECENCY = pl.format("last active {} ago", _count("days_since_activity", "day")).fill_null("never active")
_NETWORK = (
    pl.when(pl.col("friends") > 0)
    .then(pl.format("{}, {}% well connected", _count("friends", "friend"), _whole("core_share", 100)))
    .otherwise(pl.lit("no friends yet"))
)
_PLAN = ("on the plan " + pl.col("plan")).fill_null("not paying")
_AUTO_RENEWAL = _by_sign("auto_renew", pl.lit(None), "renews by hand", pl.lit("renews automatically"))
_PEER_USE = pl.format("peers were active on {}% of the last 30 days", _whole("peer_attendance_30d", 100))
_WEEKDAY = (pl.col("day") - pl.duration(days="days_observed")).dt.strftime("%A")
_WEEK = pl.format("active on {} of the last 7 days", _whole("attendance_7d", 7))

# A feature belongs to the first theme that matches its name, among those whose columns are there.
_THEMES: list[tuple[str, str, pl.Expr]] = [
    ("time since last activity", "^(days_since_activity|hours_since_visit)", _RECENCY),
    ("time since sign-up", "^(tenure_days|spell_days)", "signed up " + _count("tenure_days", "day") + " ago"),
    ("time since sign-up", "^days_observed", "signed up " + _count("days_observed", "day") + " ago"),
    ("time left", "^(days_left|contract_state)", _TIME_LEFT),
    (
        "time subscribed",
        "^(retention_|terms_in|past_terms|spell_number)",
        "in paid term " + _whole("terms_in_spell").cast(str),
    ),
    ("earlier renewals", "^days_late", _LATENESS.fill_null("has not renewed before")),
    ("price", "^price", pl.format("pays {}% of what peers pay", _whole("price_to_peers", 100))),
    ("plan", "^(plan|has_changed_plan|term_days|contract_state|renews)", _PLAN),
    ("request to cancel", "^has_asked", pl.when("has_asked_to_cancel").then(pl.lit("has asked to cancel"))),
    ("automatic renewal", "^auto_renew", _AUTO_RENEWAL),
    ("household", "^sibling", _HOUSEHOLD),
    ("peers' activity", "^peer_", _PEER_USE),
    ("rank among peers", "_rank$", pl.format("activity at percentile {} among peers", _whole("events_30d_rank", 100))),
    ("trend in activity", "_trend$|month_before$", _TREND),
    ("friends", "friend|^core_share", _NETWORK),
    ("items launched", "^new_items", _count("new_items_total", "item") + " launched in all"),
    *[
        (name, f"^{name}_", pl.format(f"recent {name} {{}}", pl.coalesce(f"^{name}_(7|30)d$").cast(float).round(2)))
        for name in ("score", "mood", "difficulty")
    ],
    ("weekday of sign-up", "^sign_up_weekday", "signed up on a " + _WEEKDAY),
    ("activity in all", "_total$|^past_active_days", _count("active_days_total", "active day") + " in all"),
    ("activity in 7 days", "_7d$|^timing_|^latest_streak", _WEEK),
    ("activity in 30 days", "", pl.format("active on {} of the last 30 days", _whole("attendance_30d", 30))),
    ("active days", "^(active_|latest_streak)", _count("active_total", "active day") + " so far"),
    ("visits", "", _count("visits_total", "visit") + " so far"),
]


def themes_of(features: Iterable[str], columns: Collection[str]) -> dict[str, Theme]:
    usable = [theme for theme in _THEMES if set(theme[2].meta.root_names()) <= set(columns)]
    themes: dict[str, Theme] = {}
    for feature in (feature for feature in features if feature in columns):
        name, fact = _own_theme(feature, columns) or next(
            ((name, fact) for name, pattern, fact in usable if re.search(pattern, feature)), _as_it_is(feature)
        )
        themes.setdefault(name, Theme(fact)).features.append(feature)
    return themes


def _own_theme(feature: str, columns: Collection[str]) -> tuple[str, pl.Expr] | None:
    """Learners' attributes and the logs' own measures are named by the user."""
    if feature in ("age", "program", "country") or feature.startswith(("attribute_", OWN_PREFIX)):
        return _as_it_is(feature)
    match = re.fullmatch("(minutes|measure_.+?)_(last_day|3d|14d|trend|total)", feature)
    if match and (total := f"{match[1]}_total") in columns:
        name = match[1].removeprefix("measure_").replace("_", " ")
        return name, f"total {name} " + _whole(total).cast(str)
    return None


def _as_it_is(feature: str) -> tuple[str, pl.Expr]:
    name = feature.removeprefix("attribute_").removeprefix(OWN_PREFIX).replace("_", " ")
    return name, f"{name} " + pl.col(feature).cast(str)
