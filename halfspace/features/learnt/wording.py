"""Conditions on signals, in the user's own columns and units."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from halfspace.features.used_columns import UsedColumn
from halfspace.tables.values.cells import CLOCK, cell_text
from halfspace.tables.values.dates import as_date


class Wording:
    def __init__(self, names: Sequence[str], columns: Sequence[UsedColumn]) -> None:
        """Each signal's name, and the column that it comes from."""
        self.names, self._columns = names, columns
        self._known = set(names)

    def conjunction(self, bounds: Mapping[int, tuple[float, float]]) -> str:
        """A blank counts as the median, so bounds around that say "or blank"."""
        flags, conditions = {self.names[signal] for signal in bounds}, []
        for signal, (low, high) in bounds.items():
            text, flag = self._between(signal, low, high), f"{self.names[signal]}=blank"
            takes_blanks = flag in self._known and flag not in flags
            is_met = low < self._columns[signal].fill <= high
            conditions.append(f"({text} or blank)" if takes_blanks and is_met else text)
        return " and ".join(conditions)

    def _between(self, signal: int, low: float, high: float) -> str:
        """Above `low` and up to `high`, either of which may be infinite."""
        name, column = self.names[signal], self._columns[signal].name
        if "=" in (suffix := name.removeprefix(column)):  # A flag, such as plan=pro.
            return name if high >= 1 else column + suffix.replace("=", "≠", 1)
        if high == math.inf:
            return f"{name} > {self.value(signal, low)}"
        above = f"{self.value(signal, low)} < " if low > -math.inf else ""
        return f"{above}{name} ≤ {self.value(signal, high)}"

    def value(self, signal: int, value: float) -> str:
        column = self._columns[signal]
        if self.names[signal] != column.name:
            return cell_text(value)
        if column.kind == "date":
            return f"{as_date(value)}" + f" {_clock(value % 1 * 24)}" * bool(value % 1)
        if column.unit == CLOCK:
            return _clock(value) if 0 <= value < 24 else f"{cell_text(value)} h"
        return f"{cell_text(value)}{' ' * (column.unit not in ('', '%'))}{column.unit}"


def _clock(hours: float) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=round(hours * 3600))
    return f"{moment:%H:%M:%S}".removesuffix(":00")
