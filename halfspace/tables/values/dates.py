"""Dates and times as days since 1970-01-01 UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:Z|UTC|GMT)?(?P<zone>[+-]\d\d(?::?\d\d)?)?)?"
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


def read_date(text: str, order: str | None) -> float | None:
    """The date in a cell, or None. With no `order`, one that reads two ways gives None too."""
    if order is not None:
        return _read(text, order)
    readings = {_read(text, "dmy"), _read(text, "mdy")} - {None}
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


def _read(text: str, order: str) -> float | None:
    text = text.strip()
    try:
        if _ISO.fullmatch(text):
            return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() / _SECONDS_A_DAY
        for form in _FORMS:
            if match := form.fullmatch(text):
                return _seconds(match.groupdict(), order) / _SECONDS_A_DAY
    except (ValueError, KeyError):
        pass  # The shape of a date, but no day of the calendar.
    return None


def _seconds(parts: dict[str, str], order: str) -> float:
    if "one" in parts:
        parts["day"], parts["month"] = (parts["one"], parts["two"])[:: 1 if order == "dmy" else -1]
    month = _MONTHS[parts["name"].lower()] if "name" in parts else int(parts["month"])
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # As POSIX has it.
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    day, minute = int(parts.get("day", 1)), int(parts["minute"] or 0)
    seconds = datetime(year, month, day, hour, minute, tzinfo=UTC).timestamp()
    if zone := parts["zone"]:
        offset = int(zone[1:3]) * 3600 + int(zone[3:].lstrip(":") or 0) * 60
        seconds -= offset if zone[0] == "+" else -offset
    return seconds + float((parts["second"] or "0").replace(",", "."))
