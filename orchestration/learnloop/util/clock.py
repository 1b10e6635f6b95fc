"""Times as words."""

from datetime import UTC, datetime


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d at %H:%M} UTC"


def ago(time: datetime, in_days: bool = False) -> str:
    minutes = max(int((datetime.now(UTC) - time).total_seconds()) // 60, 0)
    if in_days and minutes < 1440:
        return "less than a day ago"
    if in_days or minutes >= 2 * 1440:
        number, unit = minutes // 1440, "day"
    else:
        number, unit = (minutes // 60, "hour") if minutes >= 120 else (minutes, "minute")
    return f"{number} {unit}{'' if number == 1 else 's'} ago"
