"""Times, numbers and booleans as people write them. SQL reads the standard spellings and asks here about the rest."""

import math
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from typing import TypeVar
from zoneinfo import available_timezones

Value = TypeVar("Value")

# What an unreadable value becomes. Each survives arithmetic in a mapping, and then rejects its row.
BAD_TIME, BAD_NUMBER, BAD_ZONE = "-infinity", math.inf, "?"

MISSING = {"", "-", "--", "–", "—", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "(null)", "nil", "<na>", r"\n"}
NO_TIME = {"0", "0.0", "0000-00-00", "0000-00-00 00:00:00", "never", "infinity"}
YES = "true t yes y 1 1.0 1,0 on x ✓ ✔ checked wahr vrai verdadero verdadeiro vero waar ja oui sí si sì sim"
NO = "false f no n 0 0.0 0,0 off ✗ unchecked falsch faux falso onwaar nein nee non não"
# As mail services and consent forms write them.
CONSENTS = ["subscribed", "granted", *(f"{verb}{gap}in" for verb in ("opt", "opted") for gap in " _-")]
REFUSALS = ["unsubscribed", "denied", *(f"{verb}{gap}out" for verb in ("opt", "opted") for gap in " _-")]
BOOLEANS = dict.fromkeys([*YES.split(), *CONSENTS], 1.0) | dict.fromkeys([*NO.split(), *REFUSALS], 0.0)
MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = MONTH_NAMES.split()
# CST, BST and IST each name several zones.
OFFSET_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11}
OFFSET_HOURS |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

CLOCK = re.compile(
    r"(?<!\d)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?![\d:])"
    r"(?: ?(?P<half>[ap])\.? ?m\b\.?)?"
    r"(?: ?(?:(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?: utc| \(.*\)|\[.*\])?"
    rf"|(?P<zone>{'|'.join(OFFSET_HOURS)})\b))?",
    re.ASCII,
)
COMPACT = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)(?:[t_ ]?(\d\d)(\d\d)(\d\d)?)?(z|[+-]\d{4}|\.0)?")
DAY_FILLER = re.compile(r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of)\b|(?<=[\d日])(?:st|nd|rd|th|t)\b")
CURRENCY = r"(?:[a-z]{0,2}[$€£¥₹₩₽₺₪]|usd|eur|gbp|chf|cad|aud|nzd|jpy|inr|brl|mxn|sek|nok|dkk|pln|czk|kr\.?|zł)"
NUMBER = re.compile(rf"([+-]?) ?{CURRENCY}? ?([+-]?)([\d.,' ]*\d\.?)(e[+-]?\d+)? ?(?:{CURRENCY}|(%))?")
DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}})(?:[{mark}](\d*))?"
    )
    for mark, other in [(".", ","), (",", r"\.")]
}
AMOUNT = r"(\d+(?:[.,]\d+)?)"
# Each pattern's groups count the last so many of these units. A year is taken as 365 days and a month as 30.
UNIT_SECONDS = (365 * 86400, 30 * 86400, 7 * 86400, 86400, 3600, 60, 1)
DURATIONS = [
    re.compile(
        rf"p(?:{AMOUNT}y)?(?:{AMOUNT}m)?(?:{AMOUNT}w)?(?:{AMOUNT}d)?(?:t(?:{AMOUNT}h)?(?:{AMOUNT}m)?(?:{AMOUNT}s)?)?"
    ),
    re.compile(rf"p0000-00-(\d\d)t(\d\d):(\d\d):{AMOUNT}"),
    re.compile(rf"(?:(\d+) days?,? )?(\d+):([0-5]\d):{AMOUNT}"),
    re.compile(
        r"(?:(\d+) ?d(?:ays?)? ?)?(?:(\d+(?:\.\d\d?)?) ?h(?:ours?|rs?)? ?)?(?:(\d+(?:\.\d\d?)?) ?m(?:in(?:ute)?s?)? ?)?"
        r"(?:(\d+(?:\.\d\d?)?) ?s(?:ec(?:ond)?s?)?)?"
    ),
]


@dataclass
class Vote:
    """A convention that some values depend on and others reveal, such as the order of day and month."""

    given: str | None
    assumed: str
    evidence: dict[str, str] = field(default_factory=dict)
    """For each convention, a value that fits no other."""
    doubt: tuple[str, str] | None = None
    """The column and text of a value that depends on it."""

    def choose(self, readings: Mapping[str, Value], column: str, text: str) -> Value | None:
        if len(readings) == 1 and not self.given:
            self.evidence.setdefault(next(iter(readings)), text)
        if len(set(readings.values())) <= 1:
            return next(iter(readings.values()), None)
        if not self.given:
            self.doubt = self.doubt or (column, text)
        return readings[self.given or self.assumed]

    @property
    def verdict(self) -> str | None:
        return next(iter(self.evidence)) if len(self.evidence) == 1 else None


class ValueParser:
    """Reads the values of one file, and keeps what they say about its conventions."""

    def __init__(self, order: Vote, mark: Vote) -> None:
        self.order, self.mark = order, mark
        self.has_commas = False
        self.has_doubtful_comma = False
        self.short_dates: dict[tuple[int, int], tuple[str, str]] = {}
        """The first and last parts of dates such as 24/03/01, which may begin with their year."""
        self._day = lru_cache(1 << 16)(self._read_day)

    def time(self, text: str, column: str = "") -> str | None:
        """ISO 8601, with a clock time and an offset only if the text has them."""
        text = _simple(text)
        if text in MISSING or text in NO_TIME:
            return None
        if compact := COMPACT.fullmatch(text):
            year, month, day_of_month, hour, minute, second, offset = compact.groups("")
            text = f"{year}-{month}-{day_of_month}"
            text += f" {hour}:{minute}:{second or '00'}{offset.removesuffix('.0')}" if hour else ""
        if not (clock := CLOCK.search(text)):
            return _counted_time(text) or self._day(text, column) or BAD_TIME
        day = self._day(f"{text[: clock.start()].rstrip(':_')} {text[clock.end() :]}", column)
        return f"{day} {time}" if day and (time := _clock(clock[0])) else BAD_TIME

    def number(self, text: str, column: str = "") -> float | None:
        text = _simple(text)
        if text in MISSING:
            return None
        # Accounts write a refund as (9.99) or 9.99-. But 10,- is a whole amount.
        if negative := re.fullmatch(r"\(([^-+]+)\)|([^-+]*\d)-", text):
            text = f"-{negative[1] or negative[2]}"
        if not (match := NUMBER.fullmatch(text)):
            return BAD_NUMBER
        sign, inner_sign, digits, exponent, percent = match.groups("")
        readings = {
            mark: float(f"{sign or inner_sign}0{re.sub(r'[^0-9]', '', parts[1])}.{parts[2] or 0}{exponent}")
            for mark, pattern in DIGITS.items()
            if (parts := pattern.fullmatch(digits))
        }
        if "," in digits and readings:
            self.has_commas = True
            self.has_doubtful_comma |= len(readings) > 1
        value = self.mark.choose(readings, column, text)
        return BAD_NUMBER if value is None else value / 100 if percent else value

    def seconds(self, text: str, column: str = "") -> float | None:
        for pattern in DURATIONS:
            if (match := pattern.fullmatch(_simple(text))) and any(match.groups()):
                amounts = (float(amount.replace(",", ".")) for amount in match.groups("0"))
                units = UNIT_SECONDS[-pattern.groups :]
                return sum(amount * unit for amount, unit in zip(amounts, units, strict=True))
        return self.number(text, column)

    def boolean(self, text: str, column: str = "") -> float | None:
        return None if (text := _simple(text)) in MISSING else BOOLEANS.get(text, BAD_NUMBER)

    def zone(self, text: str, column: str = "") -> str | None:
        return None if (text := _simple(text)) in MISSING else _zones().get(text.replace(" ", "_"), BAD_ZONE)

    def year_may_lead(self) -> tuple[str, str] | None:
        """An example, if short dates look more like a few years of days than many years of the same few days."""
        if self.order.given or not self.short_dates:
            return None
        firsts, lasts = zip(*self.short_dates, strict=True)
        if min(firsts) > 12 and max(lasts) <= 31 and max(lasts) - min(lasts) > max(firsts) - min(firsts) + 7:
            return next(iter(self.short_dates.values()))
        return next((example for example in self.short_dates.values() if "-" in example[1]), None)

    def _read_day(self, text: str, column: str) -> str | None:
        words = re.split(r"[ ,./年月日-]+", DAY_FILLER.sub(" ", text).strip(" ,.日"))
        numbers = [word for word in words if word.isascii() and word.isdigit() and len(word) in (1, 2, 4)]
        months = [at + 1 for word in words for at, name in enumerate(MONTHS) if word[2:] and name.startswith(word)]
        if len(words) != 3 or len(numbers) + len(months) != 3 or len(months) > 1:
            return None
        if months:
            day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
            return _date(year, months[0], day)
        first, second, last = numbers
        if len(first) == 4 or self.order.given == "ymd":
            return _date(first, second, last)
        candidates = {"dmy": _date(last, second, first), "mdy": _date(last, first, second)}
        if self.order.given:
            return candidates[self.order.given]
        if len(last) == 2 and len(first) == 2 and _date(first, second, last):
            self.short_dates.setdefault((int(first), int(last)), (column, text))
        return self.order.choose({order: day for order, day in candidates.items() if day}, column, text)


def _simple(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").replace("’", "'")
    return " ".join(text.lower().split())


def _date(year: str, month: str | int, day: str) -> str | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < 50 else 1900
    with suppress(ValueError):
        return date(century + int(year), int(month), int(day)).isoformat() if len(year) > 1 else None
    return None


@lru_cache(1 << 17)
def _clock(text: str) -> str | None:
    match = CLOCK.fullmatch(text)
    assert match
    hour = int(match["hour"])
    if match["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + 12 * (match["half"] == "p")
    time = f"{hour:02}:{match['minute']}:{match['second'] or '00'}"
    time += f".{match['fraction'][:6]}" if match["fraction"] else ""
    if match["zone"]:
        return f"{time}{OFFSET_HOURS[match['zone']]:+03}:00"
    if match["sign"]:
        return (
            f"{time}{match['sign']}{match['hours']:0>2}:{match['minutes'] or '00'}"
            if int(match["hours"]) < 15
            else None
        )
    return time


def _counted_time(text: str) -> str | None:
    """Days as a spreadsheet counts them, or seconds, milli-, micro- or nanoseconds since 1970."""
    if not re.fullmatch(r"\d{5,19}([.,]\d+)?", text, re.ASCII):
        return None
    count = float(text.replace(",", "."))
    if 1e4 <= count < 1e5:
        return str(datetime(1899, 12, 30) + timedelta(seconds=round(count * 86400)))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= count / per_second < 1e10:
            return f"{datetime(1970, 1, 1) + timedelta(seconds=count / per_second)}Z"
    return None


@cache
def _zones() -> dict[str, str]:
    zones = {name.lower(): name for name in available_timezones() - {"Factory", "localtime"}}
    for hours in range(-12, 15):
        for prefix in ("", "utc", "gmt"):
            # In these names the sign is reversed.
            spellings = (f"{prefix}{hours:+}", f"{prefix}{hours:+03}", f"{prefix}{hours:+03}:00")
            zones |= dict.fromkeys(spellings, f"Etc/GMT{-hours:+}")
    return zones
