"""All that is known and predicted about one learner. `explain`, the learner's page and the API all show this."""

import calendar
from datetime import date, datetime, timedelta
from typing import Any

import polars as pl
from pydantic import BaseModel, ConfigDict

from learnloop.home.reader import Reader
from learnloop.util.ids import canonical_id
from learnloop.util.wording import money, words

WEEKS_SHOWN = 26
ITEMS_SHOWN = 5
PROBABILITIES = {
    "subscriber_risk": {"p_leave_30d": "leaving within 30 days", "p_not_renew": "not renewing"},
    "trial_conversion": {"p_convert": "subscribing after the trial"},
    "new_learner_risk": {"p_churn": "no activity in the second week"},
    "reengagement": {"p_active_7d": "activity within 7 days"},
    "learner_habits": {"p_session_tomorrow": "a session on the next day"},
}


class Part(BaseModel):
    """Its fields are columns of an output table, and their docstrings go into the OpenAPI description."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class Spell(Part):
    starts_on: date
    paid_until: date | None
    """The first day that is not paid for."""
    first_plan: str
    last_plan: str
    status: str
    cancel_requested_on: date | None

    def __str__(self) -> str:
        plans = " to ".join(dict.fromkeys([self.first_plan, self.last_plan]))
        until = f"to {self.paid_until}" if self.paid_until else "with no end"
        status = "in its grace period" if self.status == "undecided" else self.status
        asked = f", asked to cancel on {self.cancel_requested_on}" if self.cancel_requested_on else ""
        return f"Paid from {self.starts_on} {until} ({plans}): {status}{asked}."


class Standing(Part):
    """How the learner is doing in a running course."""

    course: str
    is_behind: bool
    why: str | None

    def __str__(self) -> str:
        return f"Behind in {self.course}. {self.why}" if self.is_behind else f"Keeping up in {self.course}."


class Activity(Part):
    active_days: int
    last_active_on: date
    weeks: list[int]
    """The active days in each of the last 26 weeks, oldest first."""
    latest_items: list[str]
    """The titles that were launched last, newest first."""


class Chance(Part):
    name: str
    """Its column in the outputs, such as `p_not_renew`."""
    of: str
    probability: float
    reasons: str | None = None


class Value(Part):
    lifetime_value: float
    residual_value: float
    """The part of it that is still to come."""
    currency: str | None

    def __str__(self) -> str:
        whole, to_come = money(self.lifetime_value, self.currency), money(self.residual_value, self.currency)
        return f"{whole} over their lifetime, of which {to_come} is still to come."


class BestTime(Part):
    weekday: int
    """1 is Monday."""
    start_hour: int
    timezone: str
    probabilities: list[float]
    """The chance of a visit in each slot of the week, from Monday 00:00 in the learner's zone."""

    def __str__(self) -> str:
        return f"{calendar.day_name[self.weekday - 1]} from {self.start_hour:02}:00, {self.timezone} time"


class Recommendation(Part):
    rank: int
    content_id: str
    title: str
    url: str | None
    score: float
    reason: str
    popularity: float
    """Its strength among the scorers that go by what is popular, from 0 to 1."""
    content: float
    """The same among those that go by what the learner has opened."""
    collaborative: float
    """The same among those that go by similar learners."""


class RankedRecommendation(Recommendation):
    popularity_rank: int | None
    """Its place among the learner's candidates by that group of scorers alone."""
    content_rank: int | None
    collaborative_rank: int | None


class Attention(Part):
    """The learner's row of the work list."""

    priority: int
    reason: str
    due_on: date
    risk: float | None
    value_at_stake: float | None
    why: str


class Contact(Part):
    reason: str
    suppression: str | None
    """Why no message is sent."""
    local_send_at: datetime | None

    def __str__(self) -> str:
        outcome = f"not sent ({self.suppression})" if self.suppression else f"planned for {self.local_send_at}"
        return words(f"A message for {self.reason} is {outcome}.")


class Profile(Part):
    learner_id: str
    as_of: date
    signed_up_on: date
    trial_ends_on: date | None
    learner_type: str | None
    """It is inferred until the first fortnight is over."""
    attention: Attention | None
    spells: list[Spell]
    courses: list[Standing]
    activity: Activity | None
    chances: list[Chance]
    value: Value | None
    best_time: BestTime | None
    recommendations: list[RankedRecommendation]
    contacts: list[Contact]

    def history(self) -> list[str]:
        trial = f", with a trial until {self.trial_ends_on}" if self.trial_ends_on else ""
        lines = [f"Signed up on {self.signed_up_on}{trial}.", *map(str, [*self.spells, *self.courses])]
        if self.activity:
            lines.append(f"Active days: {self.activity.active_days}, the last on {self.activity.last_active_on}.")
        return lines


def read_profile(read: Reader, learner_id: str, as_of: date, currency: str | None) -> Profile | None:
    """None for a learner who is not known."""
    learner_id = canonical_id(learner_id)

    def rows(name: str, order: str = "learner_id") -> list[dict[str, Any]]:
        table = read(name)
        return [] if table is None else table.filter(learner_id=learner_id).sort(order).collect().to_dicts()

    def row(name: str) -> dict[str, Any]:
        return next(iter(rows(name)), {})

    if not (learner := row("learners")):
        return None
    latest = rows("interactions", "last_launched_on")[::-1][:ITEMS_SHOWN]
    listed = rows("recommendations", "rank")
    items = describe_items(read, [each["content_id"] for each in [*latest, *listed]])
    days = [each["day"] for each in rows("active_days", "day")]
    attention, value, best_time = row("worklist"), row("subscriber_value"), row("send_times")
    has_value = value.get("lifetime_value") is not None and value.get("residual_value") is not None
    return Profile(
        learner_id=learner_id,
        as_of=as_of,
        signed_up_on=learner["signed_up_on"],
        trial_ends_on=learner["trial_ends_on"],
        learner_type=(row("learner_types") or row("new_learner_risk")).get("learner_type"),
        attention=Attention(**attention) if attention else None,
        spells=[Spell(**each) for each in rows("spells", "spell_number")],
        courses=[Standing(**each) for each in rows("course_standing", "course")],
        activity=_activity(days, [items[each["content_id"]]["title"] for each in latest], as_of) if days else None,
        chances=[chance for table, meanings in PROBABILITIES.items() for chance in _chances(row(table), meanings)],
        value=Value(**value | {"currency": currency}) if has_value else None,
        best_time=BestTime(**best_time | {"timezone": learner["timezone"]}) if best_time else None,
        recommendations=[RankedRecommendation(**each | items[each["content_id"]]) for each in listed],
        contacts=[Contact(**each) for each in rows("contact_plan")],
    )


def describe_items(read: Reader, content_ids: list[str]) -> dict[str, dict[str, Any]]:
    """Each item's `title` and `url`, by its id. The id stands in for a missing title."""
    items = {content_id: {"title": content_id, "url": None} for content_id in content_ids}
    if (content := read("content")) is not None:
        known = content.filter(pl.col("content_id").is_in(content_ids)).select("content_id", "title", "url")
        for content_id, title, url in known.collect().iter_rows():
            items[content_id] = {"title": title or content_id, "url": url}
    return items


def _activity(days: list[date], latest_items: list[str], as_of: date) -> Activity:
    weeks_ago = [(as_of - timedelta(1) - day).days // 7 for day in days]
    weeks = [weeks_ago.count(week) for week in reversed(range(WEEKS_SHOWN))]
    return Activity(active_days=len(days), last_active_on=days[-1], weeks=weeks, latest_items=latest_items)


def _chances(row: dict[str, Any], meanings: dict[str, str]) -> list[Chance]:
    """A table's reasons follow the last of its chances."""
    known = {name: meaning for name, meaning in meanings.items() if row.get(name) is not None}
    chances = [Chance(name=name, of=meaning, probability=row[name]) for name, meaning in known.items()]
    if chances:
        chances[-1].reasons = row.get("reasons")
    return chances
