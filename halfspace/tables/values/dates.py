"""Dates and times as days since 1970-01-01 UTC."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from halfspace.arrays import Floats
from halfspace.tables.values.shapes import Shape, shapes_of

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
    r"(?:(?:T|,? +(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9})\d*)?)?"
    r" ?(?P<half>[ap]m)? ?"
    rf"(?:(?P<named>{'|'.join(_ZONES)})|(?:Z|UTC|GMT)?"
    r"(?:(?P<sign>[+-])(?P<zone_hours>\d\d)(?::?(?P<zone_minutes>\d\d))?(?: \([a-z ]+\))?)?))?"
)
_WEEKDAY = r"(?:[a-z]{3,9}, |(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6} )?"
_DAY_FORMS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>\d{4})-(?P<month>\d\d)",
    r"(?P<one>\d\d?)(?P<mark>[-/.])(?P<two>\d\d?)(?P=mark)(?P<year>\d{4})",
    r"(?P<one>\d\d?)/(?P<two>\d\d?)/(?P<year>\d\d)",
    # Unpadded, this form would take in version numbers such as 1.2.10.
    r"(?P<one>\d\d)(?P<mark>[-.])(?P<two>\d\d)(?P=mark)(?P<year>\d\d)",
    _WEEKDAY + r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<name>[a-z]{3,9})\.?,?[- /]?"
    r"(?P<year>\d{4}|\d\d)",
    _WEEKDAY + r"(?P<name>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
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
    readings = {*_readings(text, order, start)}
    return readings.pop() if len(readings) == 1 else None


def is_date(text: str) -> bool:
    return next(_readings(text, None, POSIX_FIRST_YEAR), None) is not None


def needs_order(text: str) -> bool:
    """Whether it has the form of 01/02/2024, in which day and month are known only by place."""
    return (match := _match(text.strip())) is not None and "one" in match.re.groupindex


def read_dates(shape: Shape, order: str | None, start: int = POSIX_FIRST_YEAR) -> Floats:
    """`read_date` for cells of one shape, with NaN for None."""
    if (match := _match(shape.text)) is None:
        return np.full(len(shape.rows), np.nan)
    if order is None and "one" in match.re.groupindex:
        one, other = (read_dates(shape, each, start) for each in ("dmy", "mdy"))
        return np.where(abs(one - other) > 0, np.nan, np.fmax(one, other))
    days, is_valid = _days(match, lambda n: shape.integers(range(*match.span(n))), order, start)
    return np.where(is_valid, days, np.nan)


def date_order(cells: pl.Series) -> str | None:
    """The order shown by the first cell that reads only one way, such as 13/02/2024."""
    found = []
    for shape in filter(lambda shape: needs_order(shape.text), shapes_of(cells)):
        day_first, month_first = (~np.isnan(read_dates(shape, each)) for each in ("dmy", "mdy"))
        for place in np.flatnonzero(day_first != month_first)[:1]:
            found.append((shape.rows[place], "dmy" if day_first[place] else "mdy"))
    return min(found)[1] if found else None


def unknown_zone(text: str) -> str | None:
    """The last word of a cell that would be a date and time without it."""
    moment, _, word = text.strip().rpartition(" ")
    return word if ":" in moment and is_date(moment) and not is_date(text) else None


def first_year(cells: pl.Series, order: str | None) -> int:
    """The hundred years in which a column's dates lie closest together, and then nearest to 2000.

    Years from 40 to 99 and on to 01 are 1940 to 2001, where POSIX would put 40 in 2040.
    """
    shapes, years = _date_shapes(cells), set()
    if all(len(match["year"]) == 4 for _, match in shapes):
        return POSIX_FIRST_YEAR
    for shape, _ in shapes:
        early, late = (read_dates(shape, order or "dmy", start) for start in (1900, 2000))
        both = np.floor([early, late])[:, ~np.isnan(early + late)].astype(np.int64)
        early, late = both.astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + 1970
        years |= {divmod(pair, 10_001) for pair in np.unique(early * 10_001 + late).tolist()}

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


def _match(text: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)


def _date_shapes(cells: pl.Series) -> list[tuple[Shape, re.Match[str]]]:
    return [(shape, match) for shape in shapes_of(cells) if (match := _match(shape.text))]


def _readings(text: str, order: str | None, start: int) -> Iterator[float]:
    """The moments that a cell can stand for."""
    text = text.strip()
    if _ISO.fullmatch(text):  # The commonest form, ten times as quickly.
        with suppress(ValueError):
            yield datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() / _SECONDS_A_DAY
            return
    if match := _match(text):
        for each in (order,) if order or "one" not in match.re.groupindex else ("dmy", "mdy"):
            days, is_valid = _days(match, lambda name: int(match[name] or 0), each, start)
            if is_valid:
                yield days


def _days(
    match: re.Match[str], number: Callable[[str], Any], order: str | None, start: int
) -> tuple[Any, Any]:
    """A moment and whether the calendar has it. `number` gives a field: of one cell, or of many."""
    fields, year = match.re.groupindex, number("year")
    if len(match["year"]) == 2:
        year = start + (year - start) % 100
    if "one" in fields:
        day, month = map(number, ("one", "two") if order == "dmy" else ("two", "one"))
    else:
        month = _MONTHS.get(match["name"].lower(), 0) if "name" in fields else number("month")
        day = number("day") if "day" in fields else 1
    hour, minute, second = map(number, ("hour", "minute", "second"))
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    months = 12 * year + month
    first = _first_day(months)
    is_valid = (month >= 1) & (month <= 12) & (day >= 1) & (year >= 1)
    is_valid &= first + day <= _first_day(months + 1)
    ends_day = (hour == 24) & (minute + second == 0)  # ISO 8601's other midnight
    is_valid &= ((hour < 24) | ends_day) & (minute < 60) & (second <= 60)
    if not {"day", "one", "name"} & {*fields}:  # 1234-05 is likelier a code.
        is_valid &= (year >= 1900) & (year < 2100)
    offset = 60 * _ZONES.get((match["named"] or "").upper(), 0)
    if match["sign"]:
        offset = int(match["sign"] + "1") * (60 * number("zone_hours") + number("zone_minutes"))
    seconds = (first + day - 1.0) * _SECONDS_A_DAY + ((60 * hour + minute - offset) * 60 + second)
    if match["fraction"]:
        seconds = seconds + number("fraction") / 10 ** len(match["fraction"])
    return seconds / _SECONDS_A_DAY, is_valid


def _first_day(months: Any) -> Any:
    """Of the month 12 · year + month, in days since 1970."""
    year = (months - 3) // 12  # From March, which puts leap days last.
    leap_days = year // 4 - year // 100 + year // 400
    return 365 * year + leap_days + (153 * (months - 3 - 12 * year) + 2) // 5 - 719_468
