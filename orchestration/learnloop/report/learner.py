"""All that is known and predicted about one learner, as text."""

import calendar
from datetime import date, timedelta
from typing import Any

import polars as pl

from learnloop.report.reader import Reader
from learnloop.util.errors import UserError
from learnloop.util.wording import words

WEEKS_SHOWN = 26
BARS = "·▁▂▃▄▅▆█"
PROBABILITIES = [
    ("subscriber_risk", "p_leave_30d", "leaving within 30 days"),
    ("subscriber_risk", "p_not_renew", "not renewing"),
    ("trial_conversion", "p_convert", "subscribing after the trial"),
    ("new_learner_risk", "p_churn", "no activity in the second week"),
    ("reengagement", "p_active_7d", "activity within 7 days"),
    ("learner_habits", "p_session_tomorrow", "a session on the next day"),
]


class LearnerStory:
    def __init__(self, read: Reader, learner_id: str, as_of: date) -> None:
        self._read, self._learner_id, self._as_of = read, learner_id, as_of
        if not self._rows("learners"):
            raise UserError(f"No learner with the id {learner_id!r} is known as of {as_of}.")

    def lines(self) -> list[str]:
        lines = [f"Learner {self._learner_id}, as of {self._as_of}"]
        for title, items in [
            ("History", self._history()),
            ("Type", self._type()),
            ("Chances", self._probabilities()),
            ("Value", self._value()),
            ("Best time", self._best_time()),
            ("Recommendations", self._recommendations()),
            ("Contact", self._contact()),
        ]:
            lines += ["", title, *(f"  {item}" for item in items)] if items else []
        return lines

    def _rows(self, name: str, order: str = "learner_id") -> list[dict[str, Any]]:
        table = self._read(name)
        return [] if table is None else table.filter(learner_id=self._learner_id).sort(order).collect().to_dicts()

    def _history(self) -> list[str]:
        learner = self._rows("learners")[0]
        trial = f", with a trial until {learner['trial_ends_on']}" if learner["trial_ends_on"] else ""
        lines = [f"Signed up on {learner['signed_up_on']}{trial}."]
        for spell in self._rows("spells", "spell_number"):
            plans = " to ".join(dict.fromkeys([spell["first_plan"], spell["last_plan"]]))
            until = f"to {spell['paid_until']}" if spell["paid_until"] else "with no end"
            asked = f", asked to cancel on {spell['cancel_requested_on']}" if spell["cancel_requested_on"] else ""
            lines.append(f"Paid from {spell['starts_on']} {until} ({plans}): {spell['status']}{asked}.")
        if days := [row["day"] for row in self._rows("active_days", "day")]:
            weeks_ago = [(self._as_of - timedelta(1) - day).days // 7 for day in days]
            bars = "".join(BARS[weeks_ago.count(week)] for week in reversed(range(WEEKS_SHOWN)))
            lines += [f"Active days: {len(days)}, the last on {days[-1]}.", f"The last {WEEKS_SHOWN} weeks: {bars}"]
        return lines

    def _type(self) -> list[str]:
        """It is inferred until the first fortnight is over."""
        rows = self._rows("learner_types") or self._rows("new_learner_risk")
        return [row["learner_type"] for row in rows if row["learner_type"]]

    def _probabilities(self) -> list[str]:
        lines = []
        for table in dict.fromkeys(table for table, *_ in PROBABILITIES):
            for row in self._rows(table):
                shown = [(row[column], what) for name, column, what in PROBABILITIES if name == table]
                lines += [
                    f"{_per_cent(probability):>4} {what}" for probability, what in shown if probability is not None
                ]
                lines += [f"     Why: {row['reasons']}"] if row.get("reasons") else []
        return lines

    def _value(self) -> list[str]:
        return [
            f"{row['lifetime_value']:,.0f} over their lifetime, of which {row['residual_value']:,.0f} is still to come."
            for row in self._rows("subscriber_value")
            if row["lifetime_value"] is not None and row["residual_value"] is not None
        ]

    def _best_time(self) -> list[str]:
        zone = self._rows("learners")[0]["timezone"]
        return [
            f"{calendar.day_name[row['weekday'] - 1]} from {int(row['start_hour']):02}:00, {zone} time"
            for row in self._rows("send_times")
        ]

    def _recommendations(self) -> list[str]:
        if not (rows := self._rows("recommendations", "rank")) or (content := self._read("content")) is None:
            return []
        listed = content.filter(pl.col("content_id").is_in([row["content_id"] for row in rows]))
        titles = dict(listed.select("content_id", title=pl.coalesce("title", "content_id")).collect().rows())
        return [f"{row['rank']:2}. {titles[row['content_id']]}: {row['reason']}" for row in rows]

    def _contact(self) -> list[str]:
        lines = []
        for row in self._rows("contact_plan"):
            outcome = (
                f"not sent ({row['suppression']})" if row["suppression"] else f"planned for {row['local_send_at']}"
            )
            lines.append(words(f"A message for {row['reason']} is {outcome}."))
        return lines


def _per_cent(probability: float) -> str:
    """Rounding must not make a chance look like a certainty."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"
