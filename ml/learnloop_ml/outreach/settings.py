from datetime import date
from typing import Literal, Self

from pydantic import Field, model_validator

from learnloop_ml.core.settings import Section


class OutreachSettings(Section):
    """Whom to contact, how to send, and whether it helped."""

    trial_notice_days: int = Field(3, ge=1)
    """Contact a learner who has not subscribed this many days before their trial ends."""
    trial_chance: float = Field(0.02, ge=0, le=1)
    """A trial with a smaller chance than this of converting gets no message."""
    renewal_notice_days: int = Field(14, ge=1)
    """Contact a subscriber at risk this many days before their paid time ends."""
    renewal_risk: float = Field(0.4, ge=0, le=1)
    """A renewal is at risk from this chance of not renewing."""
    new_learner_risk: float = Field(0.7, ge=0, le=1)
    """A new learner is about to drop out from this chance of a second week without activity."""
    fading_drop: float = Field(0.3, gt=0, le=1)
    """Engagement is fading when the chance of a visit within a week has dropped this much in a fortnight."""
    recommendations: int = Field(3, ge=0, le=10)
    """How many items a message offers each learner."""

    weekly_cap: int = Field(2, ge=0)
    """The most messages that one address gets in 7 days."""
    daily_cap: int | None = Field(None, ge=0)
    """The most messages that go out in a day, those with the most at stake first. By default there is no limit."""
    repeat_after_days: int = Field(14, ge=1)
    """The pause before a learner is contacted again for the same reason."""
    quiet_from: int = Field(20, ge=0, le=24)
    """The hour, in the learner's zone, from which nothing is sent."""
    quiet_until: int = Field(8, ge=0, le=24)
    """The hour at which sending may start again."""
    usual_hour: int = Field(17, ge=0, le=23)
    """When to send where the logs have no clock times."""
    stale_after_days: int = Field(3, ge=1)
    """A log whose newest event is this many days old blocks all outreach, since everyone would seem to be fading."""
    watched_logs: list[Literal["sessions", "launches"]] = ["sessions", "launches"]
    """The logs that must be fresh, if the data has them."""

    holdout_share: float = Field(0.1, ge=0, lt=1)
    """The share of households that are never contacted, against which the effect is measured. A new share applies to
    new households alone, and 0 turns the hold-out off."""
    experiment: str = "outreach"
    """Names the draw of the hold-out. Another name draws another one."""
    largest_household: int = Field(40, ge=1)
    """A household id that more learners share is taken for a placeholder, like "unknown"."""
    explore_share: float = Field(0.2, gt=0, le=1)
    """The share of households that are contacted even where a message seems unlikely to help, to go on learning."""
    usual_hour_share: float = Field(0.2, ge=0, lt=1)
    """The share of households that get the usual hour, against which personal send times are tested."""
    popular_items_share: float = Field(0.2, ge=0, lt=1)
    """The share of households that get popular items, against which personal recommendations are tested."""
    scanner_seconds: int = Field(30, ge=0)
    """An open or a click this soon after sending is a mail scanner's."""
    campaign_starts_on: date | None = None
    """The day from which the effect is measured. By default, that of the first message."""

    sender: str = ""
    """The From address, such as "Example School <hello@example.com>"."""
    postal_address: str = ""
    """The sender's postal address, for the footer. Many countries require one."""
    unsubscribe_url: str = Field("", pattern=r"^(https://\S+)?$")
    """An https page for one-click unsubscribing; {token} and {recipient} are filled in. By default, a mail to the
    sender."""
    subscribe_url: str = Field("", pattern=r"^(https://\S+)?$")
    """The page on which to subscribe or renew. By default, a mail to the sender."""
    learn_url: str = Field("", pattern=r"^(https://\S+)?$")
    """The page on which to carry on learning, for messages whose first item has no `url`."""
    reader: Literal["by_age", "parent", "learner"] = "by_age"
    """Whom messages speak to. With by_age, a parent where the learner is younger than parent_below_age."""
    parent_below_age: int = Field(16, ge=0)
    """The age from which learners read their own mail."""
    templates: str = ""
    """A folder, relative to the home, whose wording.txt, message.txt and message.html replace the built-in ones."""
    smtp_host: str = ""
    """The mail server. Its password comes from LEARNLOOP_SMTP_PASSWORD."""
    smtp_port: int = 587
    """The mail server's port."""
    smtp_tls: Literal["starttls", "implicit"] = "starttls"
    """How TLS starts: starttls is usual on port 587, and implicit on 465."""
    smtp_user: str = ""
    """The name to log in with, if the server needs one."""
    smtp_ca_file: str = ""
    """A PEM file with the authority behind the server's certificate, if the system does not trust it."""

    def is_quiet(self, hour: int) -> bool:
        if self.quiet_from <= self.quiet_until:
            return self.quiet_from <= hour < self.quiet_until
        return hour >= self.quiet_from or hour < self.quiet_until

    @model_validator(mode="after")
    def _leaves_time_to_send(self) -> Self:
        if all(map(self.is_quiet, range(24))):
            raise ValueError("the quiet hours cover the whole day")
        return self
