"""For a learnt basis: the hour, weekday and month of a date, in UTC.

Unlike a date's trend, these come round again. Each is used once training has seen two cycles.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from msgspec import Meta

from halfspace.arrays import Floats, Matrix
from halfspace.features.block import Cells, Graph, TrainingRows, flags_as_numbers
from halfspace.features.encoder import Encoder
from halfspace.features.extras import Extras

Part = Literal["hour", "weekday", "month"]

_CYCLE_DAYS: dict[Part, int] = {"hour": 1, "weekday": 7, "month": 365}
_SUFFIXES = {
    "hour": [".hour"],
    "weekday": [f".weekday={day}" for day in ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")],
    "month": [f".month={month}" for month in range(1, 13)],
}
_THURSDAY = 3  # 1970-01-01


@dataclass
class Calendar(Extras):
    parts: list[Annotated[list[Part], Meta(min_length=1, max_length=3)]]

    @classmethod
    def fit(cls, encoder: Encoder, data: TrainingRows) -> Self | None:
        found = {}
        for used in cls.eligible(encoder, data):
            if used.kind == "date" and used.range and used.name not in data.selection.monotone:
                span, (column,) = used.range[1] - used.range[0], data.table.find([used.name])
                has_times = np.nanmax(column.numbers(column.notation) % 1) > 0
                found[used.name] = [
                    part
                    for part, days in _CYCLE_DAYS.items()
                    if span >= 2 * days - 1 and (has_times or part != "hour")
                ]
        found = {name: parts for name, parts in found.items() if parts}
        return cls([*found], [*found.values()]) if found else None

    def suffixes(self) -> list[list[str]]:
        return [[suffix for part in parts for suffix in _SUFFIXES[part]] for parts in self.parts]

    def transform(self, cells: Cells) -> Matrix:
        dates = zip(cells.numbers(self._columns).T, self.parts, strict=True)
        return np.hstack([_features(days, part) for days, parts in dates for part in parts])

    def onnx(self, graph: Graph) -> str:
        dates = zip(self.inputs, self.parts, strict=True)
        nodes = (_node(graph, days, part) for days, parts in dates for part in parts)
        return graph("Concat", *nodes, axis=1)


def _node(graph: Graph, days: str, part: Part) -> str:
    """As `_features`. The month is by Hinnant's algorithm, whose years start in March."""

    def quotient(value: str, divisor: float) -> str:
        return graph("Floor", graph("Div", value, divisor))

    def rest(value: str, divisor: float) -> str:
        return graph("Sub", value, graph("Mul", quotient(value, divisor), divisor))

    if part == "hour":
        hours = graph("Mul", rest(graph("Where", graph("IsNaN", days), 0.5, days), 1.0), 24.0)
        return graph("Div", graph("Round", graph("Mul", hours, 1e5)), 1e5)
    if part == "weekday":
        own, wanted = rest(graph("Add", graph("Floor", days), 1.0 * _THURSDAY), 7.0), np.arange(7.0)
    else:
        day = rest(graph("Add", graph("Floor", days), 719_468.0), 146_097.0)  # of 400 years
        leaps = graph("Sub", quotient(day, 1460.0), quotient(day, 36_524.0))
        year = quotient(graph("Sub", day, graph("Add", leaps, quotient(day, 146_096.0))), 365.0)
        leaps = graph("Sub", quotient(year, 4.0), quotient(year, 100.0))
        day = graph("Sub", day, graph("Add", graph("Mul", year, 365.0), leaps))  # of the year
        own = quotient(graph("Add", graph("Mul", day, 5.0), 2.0), 153.0)
        wanted = (np.arange(12.0) + 10) % 12
    return flags_as_numbers(graph, graph("Equal", own, wanted))


def _features(days: Floats, part: Part) -> Floats:
    """A blank is noon, and no weekday or month."""
    known = np.isfinite(days)[:, None]
    days = np.where(known, days[:, None], 0.5)
    if part == "hour":
        return np.round(days % 1 * 24, 5)
    whole = np.floor(days).astype(np.int64)
    if part == "weekday":
        return np.where(known & ((whole + _THURSDAY) % 7 == np.arange(7)), 1.0, 0.0)
    months = whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return np.where(known & (months % 12 == np.arange(12)), 1.0, 0.0)


BLOCK = Calendar
