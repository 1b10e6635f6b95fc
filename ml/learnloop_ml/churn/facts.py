"""What a reason may say of a learner. Each fact is a number for the regressions, and a sentence that states it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from learnloop_ml.churn.own_features import OWN_PREFIX


@dataclass(frozen=True)
class Fact:
    topic: str
    """Facts of one topic would say one thing twice, so a learner is told one of them at most."""
    value: pl.Expr
    sentence: pl.Expr
    """Empty for a learner of whom there is nothing to tell."""


CONTEXT = ["days_observed", "days_left", "peer_attendance_30d"]
"""A fact is unusual only against others at the same stage. The stage itself is no reason."""


def facts_of(columns: Collection[str], levels: Mapping[str, Sequence[str]]) -> dict[str, Fact]:
    """The facts that `columns` can state, by name. `levels` has the common values of each column of text."""
    facts = _ACTIVITY | _CONTRACT | dict(_named_by_the_team(columns, levels))
    return {
        name: fact
        for name, fact in facts.items()
        if {*fact.value.meta.root_names(), *fact.sentence.meta.root_names()} <= set(columns)
    }


def is_named_by_the_team(column: str) -> bool:
    return column in ("age", "program", "country", "plan") or column.startswith(("attribute_", OWN_PREFIX))


def _named_by_the_team(columns: Collection[str], levels: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, Fact]]:
    """Learners' attributes, plans, the logs' own measures and a team's own features."""
    for column in columns:
        name = column.removeprefix("attribute_").removeprefix(OWN_PREFIX).replace("_", " ")
        if column in levels:
            for level in levels[column]:
                is_level = pl.col(column).eq_missing(level)
                sentence = f"on the plan {level}" if column == "plan" else f"{name} {level}"
                # A course is often both a plan and a program.
                topic = "plan" if column == "program" else name
                yield f"{name} {level}", Fact(topic, is_level, pl.when(is_level).then(pl.lit(sentence)))
        elif is_named_by_the_team(column):
            number = pl.col(column).cast(pl.Float64, strict=False)
            stated = number.round(2).cast(pl.String).str.strip_suffix(".0")
            yield name, Fact(name, number.sign() * number.abs().log1p(), f"{name} " + stated)
        elif column.startswith("measure_") and column.endswith("_total"):
            name = name.removeprefix("measure ").removesuffix(" total")
            yield name, Fact("volume", _logged(column), f"total {name} " + _whole(column).cast(pl.String))


def _whole(name: str, times: float = 1) -> pl.Expr:
    return (pl.col(name) * times).round().cast(pl.Int64, strict=False)


def _count(name: str, noun: str, times: float = 1) -> pl.Expr:
    number = _whole(name, times).abs()
    return pl.format("{} {}", number, pl.when(number == 1).then(pl.lit(noun)).otherwise(pl.lit(f"{noun}s")))


def _logged(name: str) -> pl.Expr:
    return pl.col(name).clip(0).log1p()


def _if(topic: str, condition: pl.Expr, sentence: str | pl.Expr) -> Fact:
    """A fact that is worth saying only where it holds."""
    return Fact(topic, condition, pl.when(condition).then(pl.lit(sentence) if isinstance(sentence, str) else sentence))


def _attendance(days: int) -> Fact:
    sentence = pl.format(f"active on {{}} of the last {days} days", _whole(f"attendance_{days}d", days))
    # A learner who joined last week cannot have had 30 days.
    return Fact("recent use", pl.col(f"attendance_{days}d"), pl.when(pl.col("tenure_days") >= days).then(sentence))


def _recent(name: str) -> Fact:
    value = pl.col(f"{name}_7d").cast(pl.Float64)
    return Fact(name, value, pl.format(f"recent {name} {{}}", value.round(2)))


def _price(column: str, against: str) -> Fact:
    gap = pl.col(column) - 1
    side = pl.when(gap > 0).then(pl.lit("more")).otherwise(pl.lit("less"))
    sentence = pl.format(
        f"pays {{}}% {{}} than {against}", (100 * gap.abs()).round().cast(pl.Int64, strict=False), side
    )
    return Fact("price", gap.clip(-1, 1), pl.when(gap.abs() >= 0.05).then(sentence))


_LONGEST_ABSENCE = 365
_SIBLINGS_LEAVING = pl.col("sibling_cancellations_90d") + pl.col("sibling_churns_90d") > 0
_TREND = pl.format(
    "{} in the last 30, against {} in the 30 before",
    _count("attendance_30d", "active day", 30),
    _whole("active_days_month_before"),
)
_HAS_CHANGED = (_whole("attendance_30d", 30) - pl.col("active_days_month_before")).abs() >= 3

_ACTIVITY = {
    "time since last activity": Fact(
        "recent use",
        pl.col("days_since_activity").fill_null(_LONGEST_ABSENCE).log1p(),
        pl.format("last active {} ago", _count("days_since_activity", "day")).fill_null("never active"),
    ),
    "activity in 7 days": _attendance(7),
    "activity in 30 days": _attendance(30),
    "rank among peers": Fact(
        "recent use",
        pl.col("events_30d_rank"),
        pl.format("activity at percentile {} among peers", _whole("events_30d_rank", 100)),
    ),
    "trend in activity": Fact("recent use", pl.col("active_days_trend"), pl.when(_HAS_CHANGED).then(_TREND)),
    "activity in all": Fact(
        "volume", _logged("active_days_total"), _count("active_days_total", "active day") + " in all"
    ),
    "activity since sign-up": Fact(
        "volume",
        pl.col("active_days_total") / pl.col("tenure_days").clip(1),
        pl.format("{} in {} since sign-up", _count("active_days_total", "active day"), _count("tenure_days", "day")),
    ),
    "active days": Fact(
        "recent use",
        pl.col("active_total") / pl.col("days_observed"),
        pl.format("{} in {} since sign-up", _count("active_total", "active day"), _count("days_observed", "day")),
    ),
    "visits": Fact("volume", _logged("visits_total"), _count("visits_total", "visit") + " so far"),
    "minutes": Fact("volume", _logged("minutes_total"), _count("minutes_total", "minute") + " so far"),
    "items launched": Fact(
        "volume", _logged("new_items_total"), _count("new_items_total", "item") + " launched in all"
    ),
    "friends": Fact("friends", _logged("friends"), _count("friends", "friend").replace("0 friends", "no friends yet")),
    **{name: _recent(name) for name in ("score", "mood", "difficulty")},
}
_CONTRACT = {
    "time since sign-up": Fact("history", _logged("tenure_days"), "signed up " + _count("tenure_days", "day") + " ago"),
    "time subscribed": Fact(
        "history", _logged("terms_in_spell"), "in paid term " + _whole("terms_in_spell").cast(pl.String)
    ),
    "earlier spells": _if("earlier spells", pl.col("spell_number") > 1, "has left and come back before"),
    "late payment": _if("payment", pl.col("days_late") > 1, "last paid " + _count("days_late", "day") + " late"),
    "price among peers": _price("price_to_peers", "peers"),
    "change of price": _price("price_change", "for the term before"),
    "automatic renewal": _if("payment", pl.col("auto_renew").not_(), "renews by hand"),
    "request to cancel": _if("request", pl.col("has_asked_to_cancel"), "has asked to cancel"),
    "household": _if("household", _SIBLINGS_LEAVING, "someone in the household cancelled or left in the last 90 days"),
}
