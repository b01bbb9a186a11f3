"""Dates and times as days since 1970-01-01 UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
# Hours from UTC. Names with several meanings, such as CST, IST and BST, are left out.
_ZONES = {
    **{"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "EST": -5, "EDT": -4, "WET": 0, "WEST": 1},
    **{"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9},
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?"
    rf"(?:(?P<named>{'|'.join(_ZONES)})|(?:Z|UTC|GMT)?(?P<zone>[+-]\d\d(?::?\d\d)?)?))?"
)
_DAY_FORMS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
    r"(?P<one>\d\d?)(?P<mark>[-/.])(?P<two>\d\d?)(?P=mark)(?P<year>\d{4})",
    r"(?P<one>\d\d?)/(?P<two>\d\d?)/(?P<year>\d\d)",
    # Unpadded, this form would take in version numbers such as 1.2.10.
    r"(?P<one>\d\d)(?P<mark>[-.])(?P<two>\d\d)(?P=mark)(?P<year>\d\d)",
    r"(?:[a-z]{3,9}, )?(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<name>[a-z]{3,9})\.?,?[- /]?"
    r"(?P<year>\d{4}|\d\d)",
    r"(?:[a-z]{3,9}, )?(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    r"(?P<name>[a-z]{3,9})[- ](?P<year>\d{4})",
)
_FORMS = [re.compile(form + _TIME, re.ASCII | re.IGNORECASE) for form in _DAY_FORMS]
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?Z?)?", re.ASCII)
_SECONDS_A_DAY = 86_400
POSIX_FIRST_YEAR = 1969


def read_date(text: str, order: str | None, start: int = POSIX_FIRST_YEAR) -> float | None:
    """The date in a cell, or None. With no `order`, one that reads two ways gives None too.

    A two-digit year is one of the hundred from `start`.
    """
    if order is not None:
        return _read(text, order, start)
    readings = {_read(text, "dmy", start), _read(text, "mdy", start)} - {None}
    return readings.pop() if len(readings) == 1 else None


def is_date(text: str) -> bool:
    return _read(text, "dmy") is not None or _read(text, "mdy") is not None


def date_order(texts: Iterable[str]) -> str | None:
    """The order shown by the first cell that reads only one way, such as 13/02/2024."""
    for text in texts:
        if not _ISO.fullmatch(text):
            day_first, month_first = (_read(text, order) is not None for order in ("dmy", "mdy"))
            if day_first != month_first:
                return "dmy" if day_first else "mdy"
    return None


def unknown_zone(text: str) -> str | None:
    """The last word of a cell that would be a date and time without it."""
    moment, _, word = text.strip().rpartition(" ")
    return word if ":" in moment and is_date(moment) and not is_date(text) else None


def first_year(texts: Iterable[str], order: str | None) -> int:
    """The hundred years in which a column's dates lie closest together, and then nearest to 2000.

    Years from 40 to 99 and on to 01 are 1940 to 2001, where POSIX would put 40 in 2040.
    """
    read = ((_read(t, order or "dmy", 1900), _read(t, order or "dmy", 2000)) for t in texts)
    years = {
        (as_date(early).year, as_date(late).year)
        for early, late in read
        if early is not None and late is not None
    }

    def cost(start: int) -> tuple[int, float]:
        chosen = [early if early >= start else late for early, late in years]
        return max(chosen) - min(chosen), abs((max(chosen) + min(chosen)) / 2 - 2000)

    return min(range(POSIX_FIRST_YEAR, 1919, -1), key=cost) if years else POSIX_FIRST_YEAR


def first_year_around(low: float, high: float) -> int:
    """The start of the hundred years that best hold a range of days."""
    return min(max((as_date(low).year + as_date(high).year) // 2 - 49, 1900), POSIX_FIRST_YEAR)


def as_date(days: float) -> date:
    """The day itself, or the calendar's first or last."""
    return date(1970, 1, 1) + timedelta(min(max(days, -719_162), 2_932_896))


def _read(text: str, order: str, start: int = POSIX_FIRST_YEAR) -> float | None:
    text = text.strip()
    try:
        if _ISO.fullmatch(text):
            return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() / _SECONDS_A_DAY
        for form in _FORMS:
            if match := form.fullmatch(text):
                return _seconds(match.groupdict(), order, start) / _SECONDS_A_DAY
    except (ValueError, KeyError):
        pass  # The shape of a date, but no day of the calendar.
    return None


def _seconds(parts: dict[str, str], order: str, start: int) -> float:
    if "one" in parts:
        parts["day"], parts["month"] = (parts["one"], parts["two"])[:: 1 if order == "dmy" else -1]
    month = _MONTHS[parts["name"].lower()] if "name" in parts else int(parts["month"])
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year = start + (year - start) % 100
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    day, minute = int(parts.get("day", 1)), int(parts["minute"] or 0)
    seconds = datetime(year, month, day, hour, minute, tzinfo=UTC).timestamp()
    seconds -= 3600 * _ZONES.get((parts["named"] or "").upper(), 0)
    if zone := parts["zone"]:
        offset = int(zone[1:3]) * 3600 + int(zone[3:].lstrip(":") or 0) * 60
        seconds -= offset if zone[0] == "+" else -offset
    return seconds + float((parts["second"] or "0").replace(",", "."))
