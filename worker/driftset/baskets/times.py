"""From the times that people and programs write to epoch milliseconds."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from itertools import repeat

import numpy as np

from driftset.arrays import Int64s
from driftset.batch import EPOCH, MILLISECOND, distinct_values
from driftset.errors import InputError
from driftset.settings.input import TimeFormat

EARLIEST = (datetime.min.replace(tzinfo=UTC) - EPOCH) // MILLISECOND
LATEST = (datetime.max.replace(tzinfo=UTC) - EPOCH) // MILLISECOND

_NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
_DAY = 86_400_000
_SPREADSHEET_1970 = 25_569
_NUMBER = re.compile(r"-?\d{1,20}(\.\d+)?([eE]\+?\d\d?)?")
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?")
_NUMERIC_DATE = re.compile(r"(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)\b")
_DATE_THEN_CLOCK = re.compile(r"(.{6,}?)[ T,:]+(\d\d?:\d\d(?!.* \d{4}$).*)")
_COMMON_CLOCK = re.compile(
    r"(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,6}))?)?(?: ?([AaPp])[Mm])?(?: UTC| GMT)?", re.ASCII
)
_MAX_CHARS = 64
_MANY = 100
_BELOW_HOUR = re.compile(r":\d\d:\d\d(\.\d{1,9})?(?![:\d])", re.ASCII)
_DIGIT_MILLISECONDS = np.array([600_000, 60_000, 10_000, 1_000, 100, 10, 1, *[0] * 6])
_HIGHEST_DIGITS = np.array([5, 9, 5, *[9] * 10])


def parse_time(text: str, form: TimeFormat) -> int:
    """Epoch milliseconds. A time without a zone is in UTC."""
    if len(text) == 13 and form == "auto" and text.isdecimal():
        return int(text)  # by far the commonest number: milliseconds of our era
    try:
        if ":" not in text and _NUMBER.fullmatch(text):
            milliseconds = _from_number(text, form)
        else:
            milliseconds = _milliseconds(_from_text(text, form))
    except InputError:
        raise
    except (ValueError, ArithmeticError):
        order = f" with --time-format {form}" if form.endswith("first") else ""
        raise InputError(
            f"cannot read the time {text[:_MAX_CHARS]!r}{order}: "
            "expected one such as 2026-03-01T10:20:00Z, or an epoch number"
        ) from None
    if not EARLIEST <= milliseconds <= LATEST:
        raise InputError(f"the time {text!r} is not within the years 1 to 9999")
    return milliseconds


def parse_by_hour(texts: Sequence[str], form: TimeFormat) -> Int64s | None:
    """What `parse_time` gives for each, if all are good and end alike, and many share an hour.

    Only the distinct hours are parsed. Minutes, seconds and fractions are read off their digits.
    """
    if len(texts) < _MANY or not (tail := _BELOW_HOUR.search(texts[0])):
        return None
    if (width := max(map(len, texts))) > _MAX_CHARS:
        return None
    padded = "".join(map(str.rjust, texts, repeat(width))).encode()
    if len(padded) != width * len(texts):
        return None
    matrix = np.frombuffer(padded, np.uint8).reshape(-1, width).copy()
    start = width - len(texts[0]) + tail.start()
    places = [start + at for at, mark in enumerate(tail[0]) if mark.isdecimal()]
    digits, weights = matrix[:, places] - ord("0"), _DIGIT_MILLISECONDS[: len(places)]
    if (digits > _HIGHEST_DIGITS[: len(places)]).any():
        return None
    matrix[:, places] = ord("0")
    hours, codes = distinct_values(matrix.view(f"V{width}").ravel().tolist())
    if 3 * len(hours) > len(texts):
        return None

    def parse_hours(filling: Int64s) -> Int64s:
        rows = np.frombuffer(b"".join(hours), np.uint8).reshape(-1, width).copy()
        rows[:, places] = filling + ord("0")
        return np.array([parse_time(row.tobytes().decode().lstrip(), form) for row in rows])

    with suppress(InputError):
        highest = _HIGHEST_DIGITS[: len(places)]
        starts = parse_hours(0 * highest)
        # The digits might have been those of a zone, or of the hour.
        if (parse_hours(highest) - starts == highest @ weights).all():
            return np.asarray(starts[codes] + digits @ weights)
    return None


def format_time(milliseconds: int) -> str:
    return (EPOCH + milliseconds * MILLISECOND).isoformat(timespec="seconds")[:-6] + "Z"


def form_shown_by(texts: Iterable[str]) -> TimeFormat:
    """The order of day and month, if one of a file's dates can only be read in one way."""
    for match in filter(None, map(_NUMERIC_DATE.match, texts)):
        if int(match[1]) > 12:
            return "day-first"
        if int(match[2]) > 12:
            return "month-first"
    return "auto"


def may_be_spreadsheet_date(text: str) -> bool:
    """Whether this is a day from 1982 to 2064 to a spreadsheet, and a second of 1970 otherwise."""
    return bool(_NUMBER.fullmatch(text)) and 30_000 <= float(text) < 60_000


def _milliseconds(moment: datetime) -> int:
    return (moment - (EPOCH if moment.tzinfo else _NAIVE_EPOCH)) // MILLISECOND


def _from_number(text: str, form: TimeFormat) -> int:
    number: int | Decimal = int(text) if text.isdecimal() else Decimal(text)
    if form == "spreadsheet":
        return round((number - _SPREADSHEET_1970) * _DAY / 1_000) * 1_000
    if form in ("s", "ms"):
        return int(number * 1_000 if form == "s" else number)
    if len(text) in (8, 12, 14) and _COMPACT_DATE.fullmatch(text):
        return _milliseconds(datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}"))
    # Seconds, milli-, micro- or nanoseconds: only one of them gives a year from 1973 to 5138.
    milliseconds = int(number * 1_000)
    while abs(milliseconds) >= 10**14:
        milliseconds //= 1_000
    return milliseconds


def _from_text(text: str, form: TimeFormat) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if len(text) > _MAX_CHARS:
            raise
    # The general parser is slow, but a column has few distinct days.
    if parts := _DATE_THEN_CLOCK.fullmatch(text):
        return datetime.combine(_day(parts[1], form).date(), _clock(parts[2]))
    return _day(text, form)


@lru_cache(4_096)
def _day(text: str, form: TimeFormat) -> datetime:
    if match := _NUMERIC_DATE.match(text):
        first, second, year = match.groups()
        if not form.endswith("first"):
            form = form_shown_by([text])
        if form == "auto" and int(first) != int(second):
            raise InputError(
                f"the date {text!r} can be read in two ways: "
                "give --time-format day-first or month-first"
            )
        month, day = (second, first) if form == "day-first" else (first, second)
        if int(month) > 12:
            raise ValueError("dateutil would swap the day and the month")
        text = f"{month}/{day}/{year}{text[match.end() :]}"
    moment = _parse(text, date(2000, 1, 1))
    if moment != _parse(text, date(2004, 3, 3)):
        raise ValueError("the year, the month or the day is missing")
    return moment


@lru_cache(4_096)
def _clock(text: str) -> time:
    # With seconds, there are too many readings to leave them all to dateutil.
    if match := _COMMON_CLOCK.fullmatch(text):
        hour, minute, second, fraction, half = match.groups("")
        if not half or int(hour) <= 12:
            hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
            return time(hours, int(minute), int(second or 0), int(fraction.ljust(6, "0")))
    try:
        return time.fromisoformat(text)
    except ValueError:
        return _parse(text, EPOCH.date()).timetz()


def _parse(text: str, default: date) -> datetime:
    from dateutil import parser

    # dateutil reads GMT+1 as POSIX does, an hour behind; everyone else means an hour ahead.
    text = re.sub(r"(GMT|UTC)(?=[+-]\d)", "", text)
    # After an offset, the zone's name only repeats it, as in Go's `+0100 CET`.
    text = re.sub(r"(?<=[+-]\d{4}) [A-Z]{3,5}$", "", text)
    moment: datetime = parser.parse(text, default=datetime.combine(default, time()), tzinfos=_zone)
    return moment


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise InputError(f"the time zone {name!r} is ambiguous: write an offset such as +01:00")
    return offset
