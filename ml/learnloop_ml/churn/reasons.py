"""A prediction's main reasons, in words.

Overlapping features split the credit between them, so their contributions are added up by theme. Each theme is told as
a fact about the learner, which stays true whichever way the model has learnt to read it.
"""

import re

import numpy as np
import polars as pl

BASE_RATE_REASON = "The base rate, as the past cannot yet tell learners apart"
MAX_REASONS = 3
SMALLEST_CONTRIBUTION = 0.02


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
_HOUSEHOLD = pl.format(
    "{} and {} in the household in 90 days",
    _count("sibling_cancellations_90d", "cancellation"),
    _count("sibling_churns_90d", "departure"),
)
_TREND = pl.format(
    "{} in the last 30, against {} in the 30 before",
    _count("attendance_30d", "active day", 30),
    _whole("active_days_month_before"),
)
_RECENCY = pl.format("last active {} ago", _count("days_since_activity", "day")).fill_null("never active")
_NETWORK = pl.format("{}, {}% of them well connected", _count("friends", "friend"), _whole("core_share", 100))

# A feature belongs to the first theme that matches its name, among those whose columns are there.
THEMES: list[tuple[str, pl.Expr]] = [
    ("^(days_since_activity|hours_since_visit)", _RECENCY),
    ("^days_since_request", pl.format("asked to cancel {} ago", _count("days_since_request", "day"))),
    ("^(tenure_days|spell_days)", pl.format("signed up {} ago", _count("tenure_days", "day"))),
    ("^days_observed", pl.format("signed up {} ago", _count("days_observed", "day"))),
    ("^(days_left|contract_state)", _TIME_LEFT),
    ("^(retention_|terms_in|past_terms|spell_number)", _count("terms_in_spell", "term") + " paid in a row"),
    ("^days_late", _LATENESS.fill_null("has not renewed before")),
    ("^price", pl.format("pays {}% of what peers pay", _whole("price_to_peers", 100))),
    (
        "^(plan|has_changed_plan|term_days|contract_state|renews)",
        ("on the plan " + pl.col("plan")).fill_null("not paying"),
    ),
    ("^auto_renew", _by_sign("auto_renew", pl.lit(None), "renews by hand", pl.lit("renews automatically"))),
    ("^sibling", _HOUSEHOLD),
    ("^peer_", pl.format("peers were active on {}% of the last 30 days", _whole("peer_attendance_30d", 100))),
    ("_rank$", pl.format("activity at percentile {} among peers", _whole("events_30d_rank", 100))),
    ("_trend$|month_before$", _TREND),
    ("friend|^core_share", pl.when(pl.col("friends") > 0).then(_NETWORK).otherwise(pl.lit("no friends yet"))),
    ("^new_items", _count("new_items_total", "different item") + " launched"),
    *[
        (f"^{name}_", pl.format(f"{name} lately averaged {{}}", pl.coalesce(f"^{name}_(7|30)d$").cast(float).round(2)))
        for name in ("score", "mood", "difficulty")
    ],
    ("^sign_up_weekday", "signed up on a " + (pl.col("day") - pl.duration(days="days_observed")).dt.strftime("%A")),
    ("_total$|^past_active_days", _count("active_days_total", "active day") + " in all"),
    ("_7d$|^timing_|^latest_streak", pl.format("active on {} of the last 7 days", _whole("attendance_7d", 7))),
    ("", pl.format("active on {} of the last 30 days", _whole("attendance_30d", 30))),
    ("^(active_|latest_streak)", _count("active_total", "active day") + " so far"),
    ("", _count("visits_total", "visit") + " so far"),
]


def reasons_in_words(rows: pl.DataFrame, contributions: pl.DataFrame, is_high: np.ndarray) -> pl.Series:
    """The themes that push each row furthest to its own side of the usual chance."""
    themes = _themes(rows, contributions.columns)
    facts = rows.select(fact.alias(theme) for theme, (fact, _) in themes.items())
    pushes = np.column_stack([contributions.select(names).to_numpy().sum(axis=1) for _, names in themes.values()])
    pushes *= np.where(is_high, 1, -1)[:, None] * facts.select(pl.all().is_not_null()).to_numpy()
    strongest = np.argsort(-pushes, axis=1, kind="stable")[:, :MAX_REASONS]
    is_strong = np.take_along_axis(pushes, strongest, axis=1) >= SMALLEST_CONTRIBUTION
    picked = pl.select(
        facts=facts.select(pl.concat_list(pl.all())).to_series(),
        strongest=pl.Series(strongest).arr.to_list(),
        count=is_strong.sum(axis=1),
        side=pl.Series(["Lower", "Higher"]).gather(is_high.astype(int)),
    )
    listed = pl.col("facts").list.gather(pl.col("strongest").list.head("count")).list.join("; ")
    sentence = pl.when(pl.col("count") > 0).then(pl.format("{} than usual: {}", "side", listed))
    return picked.select(sentence.otherwise(pl.lit("Nothing stands out"))).to_series()


def _themes(rows: pl.DataFrame, features: list[str]) -> dict[str, tuple[pl.Expr, list[str]]]:
    usable = [(pattern, fact) for pattern, fact in THEMES if set(fact.meta.root_names()) <= set(rows.columns)]
    themes: dict[str, tuple[pl.Expr, list[str]]] = {}
    for name in features:
        if name in ("age", "program", "country") or name.startswith("attribute_"):
            words = name.removeprefix("attribute_").replace("_", " ")
            value = pl.col(name).cast(pl.String) if name in rows.columns else pl.lit(None, pl.String)
            themes[name] = (f"{words} " + value, [name])
            continue
        for number, (pattern, fact) in enumerate(usable):
            if re.search(pattern, name):
                themes.setdefault(str(number), (fact, []))[1].append(name)
                break
    return themes
