"""The rules for a cell: what is missing, what is a number, and how text is compared."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import orjson
import polars as pl

from halfspace.arrays import Floats, Indices
from halfspace.tables.values.shapes import ZERO, Shape

# Squares of anything larger overflow a float64.
LARGEST = 1e150
# Integers from here on lose digits in a float64.
EXACT_INTEGERS = 2**53

MISSING_ANYWHERE = frozenset({"", "?", "#N/A"})
# As Excel writes them in English, German, French and Spanish, and one from Google Sheets.
SPREADSHEET_ERRORS = (
    *("#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!", "#FIELD!"),
    *("#BLOCKED!", "#BUSY!", "#CONNECT!", "#UNKNOWN!", "#PYTHON!", "#GETTING_DATA", "#ERROR!"),
    *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#NUL!"),
    *("#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¡NUM!", "#¿NOMBRE?"),
)
# The others, such as #NV, may be words.
ERRORS_AMONG_WORDS = frozenset(text for text in SPREADSHEET_ERRORS if text.endswith(("!", "?")))
BOOLEANS = frozenset({"true", "false"})
BLANK_WORDS = frozenset(
    {"", "?", "na", "n/a", "#n/a", "<na>", "null", "none", "nan", "-nan", "nat", "\\n"}
)
MISSING_AMONG_NUMBERS = BLANK_WORDS | {text.lower() for text in SPREADSHEET_ERRORS}

PLAIN = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_PLAIN = re.compile(PLAIN)
CODE = r"^(?:0[0-9]+|[0-9]{16,})$"
_CODE = re.compile(CODE)
SPARE_ZERO = r"^\s*[0-9]+\.[0-9]*[1-9]0+\s*$"
_SPARE_ZERO = re.compile(SPARE_ZERO)
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿₫₴₦¢]|(?:USD|EUR|GBP|CHF|JPY|INR|Rs\.?)(?= ))"
_UNIT = r"(?:[%‰]|°[CF]?|[kmμ]?g|[kcmμn]?m|m?[lLs]|lbs?|oz|ft|in|min|h|[kKMGT]B|px)"
_DRESSED = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<before>{_CURRENCY}) ?(?P<inner>[+-]?))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?:[eE][+-]?[0-9]+)?)(?P<minus>-?)"
    rf"(?: ?(?P<after>{_CURRENCY}|{_UNIT})| (?P<word>[^\W\d][\w/]{{0,11}}))?"
)
# The unit of a time of day, which is read as hours.
CLOCK = "o'clock"
_TIME_OF_DAY = re.compile(
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.(?P<fraction>\d{1,18}))?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?",
    re.ASCII | re.IGNORECASE,
)
_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})
SPACES = {"\u00a0": " ", "\u202f": " ", "\ufeff": "", "\u200b": ""}
_TO_SPACES = str.maketrans(SPACES)
WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
_EXACT_DIGITS = 15
_LONGEST_DRESSED = 64
# 192.168.100.200 is no sign that points group thousands.
_DOTS_IN_AN_ADDRESS = 3


def _grouped(decimal: str, thousands: str) -> re.Pattern[str]:
    # Groups of two before the last are the Indian lakh and crore.
    groups = (
        rf"[1-9][0-9]{{0,2}}(?:[{thousands}' ][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    )
    return re.compile(rf"(?:{groups}|[0-9]*)(?:[{decimal}][0-9]+)?(?:[eE][+-]?[0-9]+)?")


_DIGITS = {".": _grouped(".", ","), ",": _grouped(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}


def clean(text: str) -> str:
    """Text without what never matters: outer spaces, Unicode form, kinds of space or line end."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_TO_SPACES)
    return text.strip().replace("\r\n", "\n")


def is_missing_number(text: str) -> bool:
    return text.strip().lower() in MISSING_AMONG_NUMBERS


def clean_all(cells: pl.Series) -> pl.Series:
    """`clean` for a column."""
    if not cells.str.contains("[^ -~]|^ | $").any():
        return cells
    cells = cells.str.normalize("NFC").str.replace_many(SPACES).str.strip_chars(WHITESPACE)
    return cells.str.replace_all("\r\n", "\n", literal=True)


def are_missing_numbers(cells: pl.Series) -> pl.Series:
    """`is_missing_number` for a column."""
    return cells.str.strip_chars(WHITESPACE).str.to_lowercase().is_in([*MISSING_AMONG_NUMBERS])


def is_plain_number(text: str) -> bool:
    return _PLAIN.fullmatch(text) is not None


def has_spare_zero(text: str) -> bool:
    """As `1.10` has, which as a code is not `1.1`. `2.0` is how many programs write 2."""
    return _SPARE_ZERO.match(text) is not None


def is_code(text: str) -> bool:
    """Whether these digits would not survive being a number: `007`, or a 19-digit id."""
    if _CODE.fullmatch(text) is None:
        return False
    return text[0] == "0" or float(text) >= EXACT_INTEGERS


def read_quantity(text: str, decimal: str | None) -> tuple[float, str] | None:
    """A cell's number and unit ("" for none), or None if it holds no usable number.

    `decimal` only settles cells such as `1,234` that read both ways; the default is a point.
    """
    text = text.strip()
    if ":" in text:
        if (match := _TIME_OF_DAY.fullmatch(clean(text))) is None:
            return None
        hours, is_valid = _hours(match, lambda name: int(match[name] or 0))
        return (hours, CLOCK) if is_valid else None
    if (found := _plain_form(text, decimal)) is None:
        return None
    value = float(found[0])
    return (value, found[1]) if abs(value) <= LARGEST else None


def read_quantities(shape: Shape, decimal: str | None) -> Iterator[tuple[Indices, Floats, str]]:
    """`read_quantity` for one shape: rows, their numbers (infinite for none), and the unit."""
    if match := _TIME_OF_DAY.fullmatch(shape.text):
        hours, is_valid = _hours(match, lambda name: shape.integers(range(*match.span(name))))
        yield shape.rows, np.where(is_valid, hours, np.inf), CLOCK
        return
    plain, unit = _plain_form(shape.text, decimal) or ("", "")
    template, places = np.frombuffer(plain.encode(), np.uint8), shape.digit_places
    slots = np.flatnonzero(template - ZERO < 10)
    if not plain and (shape.text.isascii() or ":" not in shape.text):
        return
    if len(slots) != len(places):  # There are digits in the unit, or of another script.
        for row, cell in zip(shape.rows[:, None], shape.cells, strict=True):
            if found := read_quantity(cell.tobytes().decode(), decimal):
                yield row, np.array(found[:1]), found[1]
    elif len(slots) <= _EXACT_DIGITS and "e" not in plain.lower():
        # Both are exact and division rounds correctly, so this is the float nearest to the text.
        scale = 10.0 ** len(plain.partition(".")[2]) * (-1 if plain[0] == "-" else 1)
        yield shape.rows, shape.integers(places) / scale, unit
    else:
        texts = np.tile(template, (len(shape.rows), 1))
        texts[:, slots] = shape.cells[:, places]
        numbers = texts.view(f"S{len(template)}")[:, 0].astype(np.float64)
        yield shape.rows, np.where(abs(numbers) <= LARGEST, numbers, np.inf), unit


def _hours(match: re.Match[str], number: Callable[[str], Any]) -> tuple[Any, Any]:
    """A time of day and whether it exists. `number` gives a field: of one cell, or of many."""
    hour, minute, second = map(number, ("hour", "minute", "second"))
    is_valid = (hour <= 24) & (minute < 60) & (second < 60)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] in "pP")
    second = second + number("fraction") / 10 ** len(match["fraction"] or "")
    return hour + minute / 60 + second / 3600, is_valid


def _plain_form(text: str, decimal: str | None) -> tuple[str, str] | None:
    """The number as a program would write it, with the same digits, and its unit."""
    is_plain = _PLAIN.fullmatch(text)
    if is_plain and (decimal != "," or "." not in text):
        return text, ""
    first, second = (",", ".") if decimal == "," else (".", ",")
    found = _read_dressed(text, first) or _read_dressed(text, second)
    return found or ((text, "") if is_plain else None)


def _read_dressed(text: str, decimal: str) -> tuple[str, str] | None:
    if len(text) > _LONGEST_DRESSED:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    bracketed = text.startswith("(") and text.endswith(")")
    match = _DRESSED.fullmatch(text[1:-1] if bracketed else text)
    if match is None or not _DIGITS[decimal].fullmatch(match["digits"]):
        return None
    signs = match["sign"] + (match["inner"] or "") + match["minus"] + "-" * bracketed
    plain = match["digits"].translate(_TO_PLAIN[decimal])
    if len(signs) > 1 or not _PLAIN.fullmatch(plain):
        return None
    unit = (match["before"] or "") + (match["after"] or match["word"] or "")
    return "-" * (signs == "-") + plain, unit


def decimal_mark(texts: Iterable[str], enough: int = 200) -> str | None:
    """The decimal mark that most cells show beyond doubt, or None if none shows one."""
    votes = {".": 0, ",": 0}
    for text in texts:
        if "," in text or ("." in text and text.count(".") != _DOTS_IN_AN_ADDRESS):
            point, comma = (_read_dressed(text.strip(), mark) is not None for mark in ".,")
            if point != comma:
                votes["." if point else ","] += 1
                if votes["."] + votes[","] == enough:
                    break
    if not any(votes.values()):
        return None
    return "," if votes[","] > votes["."] else "."


def reads_both_ways(text: str) -> bool:
    """Whether the cell's value depends on the decimal mark, as that of `1,234` does."""
    return ("." in text or "," in text) and read_quantity(text, ".") != read_quantity(text, ",")


def as_index(name: str) -> int | None:
    """The LIBSVM index that a column's name stands for."""
    return int(name) if name.isdecimal() and len(name) < 10 else None


def json_number(value: float) -> int | float:
    return int(value) if value.is_integer() and abs(value) < EXACT_INTEGERS else value


def cell_text(value: object) -> str:
    """The text that stands for a typed value wherever it is compared with text."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if value != value else str(json_number(value))
    return "" if value is None else str(value)


def json_cell_text(cell: object) -> str:
    return orjson.dumps(cell).decode() if isinstance(cell, list | dict) else cell_text(cell)
