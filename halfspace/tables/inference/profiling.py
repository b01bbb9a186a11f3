"""Sum up a typed column: what is missing, whether it could be a label, whether to use it."""

import re

import numpy as np
from msgspec import structs

from halfspace.arrays import Floats
from halfspace.errors import counted
from halfspace.tables.columns import Column
from halfspace.tables.profile import ColumnProfile, ColumnType
from halfspace.tables.values.cells import cell_text, is_code, is_plain_number
from halfspace.tables.values.spelling import joined_note, rare_spellings

# Values whose spread is within this share of their size differ only by rounding.
ROUNDING = 16 * float(np.finfo(np.float64).eps)
_COUNTER_ROWS = 50
_FEW_CODES = 20
_MOST_FRACTIONAL_CLASSES = 20
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_ID_NAME = re.compile(
    r"(?:.* )?(?:id|uuid|guid|identifier)|id .*|index|idx|key|unnamed \d+|index level \d+"
    r"|(?:row|record|serial|sl|sr|s) ?(?:names?|number|num|no|nr|index)|row"
    r"|(?:customer|user|client|patient|order|account|employee|passenger|invoice|row)"
    r"(?:id| number| no)"
)


def name_words(name: str) -> str:
    """`customerID` and `Customer_id` as `customer id`."""
    return _WORD_BREAK.sub(" ", name[-200:]).strip().lower()


def names_identifier(name: str) -> bool:
    return _ID_NAME.fullmatch(name_words(name)) is not None


def profile_column(column: Column, most_classes: int, is_index: bool) -> ColumnProfile:
    """`is_index` marks a first column that the header leaves unnamed, as pandas and R do."""
    if column.notation.kind in ("word", "code"):
        return _profile_categories(column, most_classes)
    numbers = column.numbers(column.notation)
    profile = _profile_numbers(column, numbers, most_classes, is_index)
    if column.levels is None:
        return profile
    counts = column.counts()
    strays = np.isinf(numbers)
    is_plain = column.notation.kind == "number" and not column.notation.unit and not strays.any()
    profile = structs.replace(
        profile,
        distinct=len(column.counts(as_written=True)),
        counts=None if profile.counts is None or len(counts) > most_classes else counts,
        written="number" if is_plain else "text",
    )
    if not strays.any():
        return profile
    row = int(strays.argmax())
    refusal = column.notation.refusal(row, column.name, column.cell(row).strip())
    detail = (
        f"{refusal.detail} The column has {counted(int(strays.sum()), 'such cell')}. To train on "
        "the file as it is, list the column in features.drop or features.categorical."
    )
    ignore = profile.ignore if profile.ignore == "identifier" else None
    return structs.replace(profile, problem=(refusal.code, detail), ignore=ignore)


def _profile_numbers(
    column: Column, numbers: Floats, most_classes: int, is_index: bool
) -> ColumnProfile:
    kind: ColumnType = "date" if column.notation.kind == "date" else "number"
    present, missing = numbers, 0
    low, high = numbers.min(), numbers.max()
    if not np.isfinite(low + high):
        present, missing = numbers[np.isfinite(numbers)], int(np.isnan(numbers).sum())
        if not len(present):
            return ColumnProfile(column.name, kind, missing, 0, {}, ignore="empty")
        low, high = present.min(), present.max()
    start = present[:256]
    whole = bool((start == np.floor(start)).all() and (present == np.floor(present)).all())
    distinct, counts = None, None
    if whole or len(set(start.tolist())) <= _MOST_FRACTIONAL_CLASSES:
        values, frequency = np.unique(present, return_counts=True)
        distinct = len(values)
        most = most_classes if whole else min(most_classes, _MOST_FRACTIONAL_CLASSES)
        if distinct <= min(most, max(10 if whole else 2, len(present) // 2)):
            counts = dict(zip(map(cell_text, values.tolist()), frequency.tolist(), strict=True))
    ignore = None
    if high - low <= ROUNDING * max(abs(low), abs(high)):
        ignore = "constant"
    elif whole and kind == "number":
        unique = distinct == len(numbers)
        counts_up = unique and len(numbers) >= _COUNTER_ROWS and (np.diff(numbers) == 1).all()
        # A musical key or a `has_id` flag has such a name too, but only a few values.
        varied = (distinct or 0) > min(_FEW_CODES, len(present) / 2)
        if counts_up or (is_index and unique) or (varied and names_identifier(column.name)):
            ignore = "identifier"
    return ColumnProfile(column.name, kind, missing, distinct, counts, ignore=ignore)


def _profile_categories(column: Column, most_classes: int) -> ColumnProfile:
    counts = column.counts()
    present = sum(counts.values())
    missing = len(column.values) - present
    joined = rare_spellings(counts)
    distinct = len(counts) - len(joined)
    could_be_label = distinct <= min(most_classes, max(10, present // 2))
    numeric = could_be_label and all(is_plain_number(text) and not is_code(text) for text in counts)
    numeric = numeric and len({float(text) for text in counts}) == len(counts)
    return ColumnProfile(
        column.name,
        "category",
        missing,
        distinct,
        counts if could_be_label else None,
        "number" if numeric and all(np.isfinite(float(text)) for text in counts) else "text",
        _reason_to_ignore(column.name, counts, distinct, missing),
        note=joined_note(column.name, joined) if joined else None,
    )


def _reason_to_ignore(name: str, counts: dict[str, int], distinct: int, missing: int) -> str | None:
    if not counts:
        return "empty"
    # One value beside blanks is a tick box, and tells as much as two values do.
    if distinct == 1:
        return None if missing else "constant"
    present = sum(counts.values())
    # What marks an identifier is that a new row would not share a value with any known row,
    # however many levels there are. The share of values seen once estimates that chance.
    unseen = sum(count == 1 for count in counts.values()) / present
    sample = list(counts)[:200]
    is_prose = sum(text.count(" ") for text in sample) >= 3 * len(sample)
    if is_prose and unseen > 0.5 and present >= 4:
        return "free text"
    if names_identifier(name) and 2 * distinct > present:
        return "identifier"
    if (present >= 50 and unseen > 0.5) or (present >= 10 and unseen > 0.9):
        return "identifier"
    return None
