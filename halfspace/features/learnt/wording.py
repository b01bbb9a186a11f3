"""Conditions on signals, in the user's own columns and units."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from halfspace.features.used_columns import UsedColumn
from halfspace.tables.values.cells import CLOCK
from halfspace.tables.values.dates import as_date


class Wording:
    def __init__(self, names: Sequence[str], columns: Sequence[UsedColumn]) -> None:
        """Each signal's name, and the column that it comes from."""
        self.names, self._columns = names, columns

    def between(self, signal: int, low: float, high: float) -> str:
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
            return f"{value:.12g}"
        if column.kind == "date":
            return f"{as_date(value)}" + f" {_clock(value % 1 * 24)}" * bool(value % 1)
        if column.unit == CLOCK:
            return _clock(value) if 0 <= value < 24 else f"{value:.12g} h"
        return f"{value:.12g}{' ' * (column.unit not in ('', '%'))}{column.unit}"


def _clock(hours: float) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=round(hours * 3600))
    return f"{moment:%H:%M:%S}".removesuffix(":00")
