"""Columns that say how rows belong together: whose they are, and when they were made."""

import re

from halfspace.tables.inference.profiling import name_words, names_identifier
from halfspace.tables.profile import ColumnProfile

_WHO = (
    "(?:customer|cust|user|client|patient|subject|speaker|participant|respondent|person|member"
    "|employee|student|visitor|household|account|borrower|applicant)"
)
# `days_as_customer` names no one, so a word before needs a word such as `id` after.
_PERSON = re.compile(
    rf"{_WHO}|(?:.* )?{_WHO} ?(?:id|uuid|guid|key|name|email|number|no|nr|code|ref)|e ?mail"
    r"|(?:.* )?(?:driver|player|device|session|visit|order|transaction|invoice) ?(?:id|uuid|guid)"
)
_BIRTH = re.compile(r"birth|born|\bdob\b")
_WHEN = re.compile(r"year|date|time|month|day|epoch|creat|updat|\b(?:at|on|ts|dt|yr)\b")
# From 1990 to 2100: years, months as 202504, days as 20250401, and Unix time in s, ms, µs or ns.
_CLOCKS = [(1990 * 10**n, 2100 * 10**n) for n in (0, 2, 4)]
_CLOCKS += [(631 * 10**n, 4102 * 10**n) for n in (6, 9, 12, 15)]
_FEWEST_PEOPLE = 10
_FEW_LEVELS = 20
_ROWS_PER_CODE = 12


def is_repeating_identifier(column: ColumnProfile, rows: int) -> bool:
    """Whether a column names the people or things that each have several of the rows.

    Under a name such as `store_id`, values that recur many times are codes of a category instead.
    """
    distinct, present = column.distinct or 0, rows - column.missing
    if column.type not in ("number", "category") or column.ignore == "free text":
        return False
    if not _FEWEST_PEOPLE <= distinct <= 0.98 * present:
        return False
    is_id = names_identifier(column.name)
    if names_person(column.name):
        return is_id or distinct > _FEW_LEVELS
    return is_id and distinct > _FEW_LEVELS and present < _ROWS_PER_CODE * distinct


def is_recurring_code(column: ColumnProfile, rows: int) -> bool:
    """Whether numbers under a name such as `store_id` recur enough to be a category."""
    if (column.type, column.ignore) != ("number", "identifier") or names_person(column.name):
        return False
    return rows - column.missing >= _ROWS_PER_CODE * (column.distinct or rows)


def names_person(name: str) -> bool:
    return _PERSON.fullmatch(name_words(name)) is not None


def is_event_date(column: ColumnProfile) -> bool:
    """Whether it dates an event, so that new rows will be later. A date of birth does not."""
    return (
        column.type == "date" and not column.problem and not _BIRTH.search(name_words(column.name))
    )


def moves_on(column: ColumnProfile, low: float, high: float) -> bool:
    """Whether new rows will have ever later values: an event's date, or a numeric timestamp."""
    name = name_words(column.name)
    if column.type == "number" and _WHEN.search(name) and not _BIRTH.search(name):
        return any(first <= low and high <= last for first, last in _CLOCKS)
    return is_event_date(column)
