"""What a user should be told about the reading of a column that was kept as text."""

import numpy as np

from halfspace.errors import HalfspaceError, quote
from halfspace.tables.columns import Notation
from halfspace.tables.dataset import StoredColumn
from halfspace.tables.inference.cleanup import Collected
from halfspace.tables.inference.tally import Tally
from halfspace.tables.profile import ColumnProfile
from halfspace.tables.source import Source
from halfspace.tables.values.cells import (
    CLOCK,
    decimal_mark,
    is_plain_number,
    read_quantity,
    reads_both_ways,
)
from halfspace.tables.values.dates import POSIX_FIRST_YEAR, is_date, unknown_zone

_LEVELS_JUDGED = 200


def doubtful_comma(
    column: StoredColumn, source: Source, collected: Collected
) -> HalfspaceError | None:
    """A refusal of `1,234` where nothing in the file shows what its comma means.

    A file that is delimited by commas, or has fractions with points, uses them for thousands.
    """
    if column.is_plain or column.notation.decimal or source.read_as.get("delimiter", ",") == ",":
        return None
    levels = collected.tallies[column.place].texts
    cell = next(filter(reads_both_ways, levels.filter(levels.str.contains(r",\d{3}"))), None)
    if cell is None:
        return None
    tables = collected.dataset.having(lambda other: other.is_plain).tables()
    plain = (other.numbers(Notation()) for table in tables for other in table.columns)
    if any((values > np.floor(values)).any() for values in plain):
        return None
    return HalfspaceError(
        "ambiguous_numbers",
        f"Column {quote(column.name)}: the comma in {quote(cell)} could mark decimals or "
        "thousands. Send the file with ?decimal=, or ?decimal=. to name the decimal mark.",
    )


def doubtful_numbers(tally: Tally) -> list[str]:
    """Cells such as `1,234`, unless another in the column shows its decimal mark."""
    cells = [cell.strip() for cell in tally.texts.head(_LEVELS_JUDGED)]
    return [] if decimal_mark(cells) else list(filter(reads_both_ways, cells))


def column_note(column: StoredColumn, tally: Tally, profile: ColumnProfile) -> str | None:
    notation, subject = column.notation, f"Column {quote(column.name)}"
    sample = tally.texts.head(_LEVELS_JUDGED).to_list()
    if profile.problem:
        return profile.problem[1]
    if notation.kind == "date":
        first = "day" if notation.order == "dmy" else "month"
        told = [f"holds dates with the {first} first"] if notation.order else []
        if (start := notation.first_year) != POSIX_FIRST_YEAR:
            told.append(f"has two-digit years, which are read as {start} to {start + 99}")
        return f"{subject} {', and '.join(told)}." if told else None
    if notation.unit == CLOCK:
        return f"{subject} holds times of day, which are read as hours."
    numbers = [level.strip() for level in sample if read_quantity(level, None)]
    if notation.kind != "number":
        zones = [zone for level in sample if (zone := unknown_zone(level))]
        if len(sample) < 2 * len(zones) + 2 * sum(map(is_date, sample[:200] if zones else [])):
            return (
                f"{subject} looks like dates, but the time zone {quote(zones[0])} is not "
                "understood. Write its offset instead, as in 2024-01-31 09:00 +05:30."
            )
        numbers = [text for text in numbers if ":" not in text]
        if len(sample) < 2 * len(numbers) and not all(map(is_plain_number, sample)):
            return profile.note or f"{subject} is a category, though many cells look like numbers."
        return profile.note
    doubtful = doubtful_numbers(tally)
    examples = doubtful or [text for text in numbers if not is_plain_number(text)]
    if not examples:
        return None
    reading = f"{quote(examples[0])} is read as {notation.read(examples[0]):.15g}"
    remedy = " If that is wrong, name the decimal mark with ?decimal=." if doubtful else ""
    return f"{subject} holds numbers: {reading}.{remedy}"
