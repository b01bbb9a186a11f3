"""Read a table's cells in SQL, as /predict reads them.

Everything goes by way of text, since no other cast works alike on every type in every database.
"""

from typing import NamedTuple
from unicodedata import normalize

from halfspace.features.used_columns import UsedColumn
from halfspace.model.sql_terms import Term, column, literal, term
from halfspace.tables.values.cells import BLANK_WORDS, CLOCK, MISSING_AMONG_NUMBERS, SPACES
from halfspace.tables.values.spelling import ANSWERS, loose

_NUMBER = "CAST({} AS DOUBLE PRECISION)"
_BLANKS, _BRIEF_BLANKS = (
    ", ".join(literal(text).template for text in sorted(texts))
    for texts in (MISSING_AMONG_NUMBERS, BLANK_WORDS)
)


class Number(NamedTuple):
    value: Term  # NULL if it is missing or unreadable
    check: Term  # 0, or NULL if it is unreadable


def number(used: UsedColumn, brief: bool) -> Number:
    """SQLite would read any text as 0, so whatever is no number must be caught first.

    If `brief`, a column with no unit or decimal comma takes only plain numbers, and a
    spreadsheet's error is unreadable.
    """
    text = _text(cell := column(used.name))
    value = _days(text) if used.kind == "date" else _quantity(used, cell, text, brief)
    is_blank = term(f"(COALESCE(LOWER({{}}), '') IN ({_BRIEF_BLANKS if brief else _BLANKS}))", text)
    value = term("CASE WHEN NOT {} THEN {} END", is_blank, value)
    return Number(value, term("CASE WHEN {} OR {} IS NOT NULL THEN 0 END", is_blank, value))


def level(used: UsedColumn) -> Term:
    """The index of the cell's level, or NULL."""
    text, spellings = _text(column(used.name)), {*ANSWERS}
    exact = {normalize("NFD", each): n for each, n in used.spellings.exact.items()}
    exact |= used.spellings.exact
    for space, plain in (SPACES | {"\r\n": "\n"}).items():
        text = term("REPLACE({}, {}, {})", text, space, plain)
    text = term("TRIM({})", text)
    for each in used.levels:
        spellings |= {each.lower(), loose(each), f"{loose(each)}.0"}
    others = {each: n for each in sorted(spellings) if (n := used.level(each, 0)) >= 0}
    return term("COALESCE({}, {})", _lookup(text, exact), _lookup(term("LOWER({})", text), others))


def _text(cell: Term) -> Term:
    return term("TRIM(CAST({} AS TEXT), {})", cell, " \t\r\n")


def _lookup(key: Term, places: dict[str, int]) -> Term:
    if not places:
        return Term("CAST(NULL AS INTEGER)")
    cases = " ".join(f"WHEN {{}} THEN {place}" for place in places.values())
    return term(f"CASE {{}} {cases} END", key, *places)


def _quantity(used: UsedColumn, cell: Term, text: Term, brief: bool) -> Term:
    if brief and not used.unit and used.decimal != ",":
        return term("CASE WHEN {} THEN {} END", _is_plain(text), term(_NUMBER, cell))
    if used.unit == CLOCK:
        padded = term("CASE WHEN {0} LIKE '_:%' THEN '0' || {0} ELSE {0} END", text)
        hours = term("({} + {} / 60e0 + {} / 3600e0)", *(_digits(padded, n, 2) for n in (1, 4, 7)))
        is_time = term("({0} LIKE '__:__' OR {0} LIKE '__:__:__')", padded)
        return term("CASE WHEN {} THEN {} END", is_time, hours)
    bare = term("TRIM(REPLACE({}, {}, ''))", text, used.unit) if used.unit else text
    bare = term("CASE WHEN {0} LIKE '(%)' THEN '-' || TRIM({0}, '()') ELSE {0} END", bare)
    mark, group = (",", ".") if used.decimal == "," else (".", ",")
    digits = term("LTRIM({}, '+-')", bare)
    is_grouped = term(
        f"(({{0}} LIKE '_{group}%' OR {{0}} LIKE '__{group}%' OR {{0}} LIKE '___{group}%') "
        f"AND {{0}} NOT LIKE '0%' AND {{0}} || '{mark}' LIKE '%{group}___{mark}%')",
        digits,
    )
    if group == ".":
        is_grouped = term("({} AND {})", is_grouped, _is_text(cell))
    plain = term(
        f"REPLACE(CASE WHEN {{0}} THEN REPLACE({{1}}, '{group}', '') ELSE {{1}} END, ',', '.')",
        *(is_grouped, bare),
    )
    # The cell itself is cast where it can be, since SQLite writes a number with only 15 digits.
    casts = term(_NUMBER, cell), term(_NUMBER, plain)
    value = term("CASE WHEN {} = {} THEN {} ELSE {} END", plain, text, *casts)
    return term("CASE WHEN {} THEN {} END", _is_plain(plain), value)


def _is_text(cell: Term) -> Term:
    """Whether the cell is text, which no function tells in all three databases.

    DuckDB and PostgreSQL cast '01' to the type of a number beside it. SQLite sorts numbers first.
    """
    return term(
        "(CAST(COALESCE(NULLIF({0}, {0}), '01') AS TEXT) = '01' "
        "AND (COALESCE({0}, {0}) < '-0') = (CAST({0} AS TEXT) < '-0'))",
        cell,
    )


def _is_plain(text: Term) -> Term:
    """A digit is at each end, and all that is left without digits is a point and an exponent."""
    return term(
        "(LTRIM({0}, {1}) <> {0} AND RTRIM({0}, {1}) <> {0} AND {2} NOT LIKE '%..%' AND LOWER("
        "LTRIM(LTRIM(TRIM(LTRIM({2}, '+-'), {1}), '.'), {1})) IN ('', 'e', 'e+', 'e-'))",
        *(term("RTRIM(LTRIM({}, '+-.'), '.')", text), "0123456789", text),
    )


def _digits(text: Term, start: int | Term, count: int | Term) -> Term:
    """The number that a substring spells, or 0 if it is empty."""
    return term(_NUMBER, term("'0' || SUBSTR({}, {}, {})", text, start, count))


def _days(text: Term) -> Term:
    """Since 1970, from 2024-01-31 with an optional time and offset. NULL for any other form."""
    text = term("CASE WHEN {0} LIKE '____-__-__%' THEN RTRIM({0}, 'Z') ELSE '' END", text)
    offset = term(
        "CASE WHEN LENGTH({0}) < 19 THEN '' "
        "WHEN {0} LIKE '%:%+__:__' OR {0} LIKE '%:%-__:__' THEN SUBSTR({0}, LENGTH({0}) - 5) "
        "WHEN {0} LIKE '%:%+__' OR {0} LIKE '%:%-__' THEN SUBSTR({0}, LENGTH({0}) - 2) ELSE '' END",
        text,
    )
    local = term("SUBSTR({0}, 1, LENGTH({0}) - LENGTH({1}))", text, offset)
    fields = (1, 4), (6, 2), (9, 2), (12, 2), (15, 2), (18, 12)
    year, month, day, hour, minute, second = (_digits(local, *each) for each in fields)
    is_date = term(
        "((LENGTH({0}) = 10 OR {0} LIKE '____-__-_____:__%') "
        "AND LTRIM(LTRIM({0}, '0123456789-'), '0123456789:. T') = '' AND {1} BETWEEN 1 AND 12 "
        "AND {2} BETWEEN 1 AND CASE WHEN {1} = 2 THEN 29 WHEN {1} IN (4, 6, 9, 11) THEN 30 "
        "ELSE 31 END AND {3} < 24 AND {4} < 60)",
        *(local, month, day, hour, minute),
    )
    # Years are counted from March, which puts leap days last.
    year = term("({} - CASE WHEN {} <= 2 THEN 1 ELSE 0 END)", year, month)
    month = term("({0} + CASE WHEN {0} <= 2 THEN 9 ELSE -3 END)", month)
    days = term(
        "(365 * {0} + FLOOR({0} / 4) - FLOOR({0} / 100) + FLOOR({0} / 400) "
        "+ FLOOR((153 * {1} + 2) / 5) + {2} - 719469)",
        *(year, month, day),
    )
    ahead = term(
        "(CASE WHEN {} LIKE '-%' THEN -1 ELSE 1 END * (60 * {} + {}))",
        *(offset, _digits(offset, 2, 2), _digits(offset, 5, 2)),
    )
    seconds = term(
        "({} * 86400 + (60 * {} + {} - {}) * 60 + {})", days, hour, minute, ahead, second
    )
    return term("CASE WHEN {} THEN {} / 86400 END", is_date, seconds)
