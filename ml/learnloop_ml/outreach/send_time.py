"""When each message goes out."""

from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from learnloop_ml.outreach.settings import OutreachSettings

HOURS_IN_WEEK = 168
LATE = 1e6


def choose_send_times(contacts: pl.DataFrame, as_of: date, settings: OutreachSettings, team_zone: str) -> pl.DataFrame:
    """Give each `mailbox` the likeliest hour of its learners that is before their `deadline` and not quiet.

    `probabilities` holds a learner's weekly slots from Monday, or nothing where the logs have no clock times.
    """
    messages = contacts.group_by("mailbox", maintain_order=True).agg(
        pl.col("deadline").min(), pl.col("timezone").first()
    )
    hours = np.arange(HOURS_IN_WEEK)
    # Among equally likely hours the earliest wins, and with nothing known, the one nearest the usual hour.
    liking = np.zeros((len(messages), HOURS_IN_WEEK))
    known = contacts.join(messages.with_row_index(), on="mailbox").drop_nulls("probabilities")
    if len(known):
        slots = np.stack(known["probabilities"].to_list())
        hour_of_week = (as_of.weekday() * 24 + hours) % HOURS_IN_WEEK
        np.add.at(liking, known["index"].to_numpy(), slots[:, hour_of_week * slots.shape[1] // HOURS_IN_WEEK])
    liking[~liking.any(axis=1)] = -np.abs(hours % 24 - settings.usual_hour)
    liking[:, [settings.is_quiet(hour % 24) for hour in range(HOURS_IN_WEEK)]] = -np.inf
    hours_left = 24 * (messages["deadline"] - as_of).dt.total_days().to_numpy()[:, None]
    liking[hours >= hours_left] = -np.inf
    # The deadline falls at the team's midnight, when it is still evening to the west. A later hour is a last resort.
    lags = {zone: _hours_ahead(team_zone, as_of) - _hours_ahead(zone, as_of) for zone in messages["timezone"].unique()}
    lag = np.array([lags[zone] for zone in messages["timezone"]])[:, None]
    liking -= LATE * (hours + lag >= hours_left)

    @cache
    def instant(zone: str, hour: int) -> tuple[datetime, datetime]:
        # Going through UTC moves an hour that a change of clocks skips to the one that exists.
        moment = datetime.combine(as_of + timedelta(hour // 24), time(hour % 24), ZoneInfo(zone)).astimezone(UTC)
        return moment.replace(tzinfo=None), moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None)

    times = [instant(zone, int(hour)) for zone, hour in zip(messages["timezone"], liking.argmax(axis=1), strict=True)]
    schema = {"send_at": pl.Datetime("us"), "local_send_at": pl.Datetime("us")}
    return messages.select("mailbox").hstack(pl.DataFrame(times, schema, orient="row"))


def _hours_ahead(zone: str, day: date) -> float:
    return (datetime.combine(day, time(12), ZoneInfo(zone)).utcoffset() or timedelta()) / timedelta(hours=1)
