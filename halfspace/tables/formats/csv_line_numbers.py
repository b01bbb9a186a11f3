"""Which lines of delimited text became which rows."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import itemgetter

_MOST_RUNS = 10_000


class RowLines:
    """Runs of rows on successive lines: the first row, and its line where that is known."""

    def __init__(self) -> None:
        self._runs: list[tuple[int, int | None]] = []
        self._rows = 0

    def add(self, line: int | None, rows: int = 1) -> None:
        runs = self._runs
        if not runs or (len(runs) < _MOST_RUNS and self.line_of(self._rows) != line):
            runs.append((self._rows, line if len(runs) < _MOST_RUNS - 1 else None))
        self._rows += rows

    def add_all(self, lines: Sequence[int]) -> None:
        is_one_run = lines and lines[-1] - lines[0] == len(lines) - 1
        for line in lines[:1] if is_one_run else lines:
            self.add(line, len(lines) if is_one_run else 1)

    def line_of(self, row: int) -> int | None:
        """`row` counts from 0."""
        first, line = self._runs[bisect_right(self._runs, row, key=itemgetter(0)) - 1]
        return line and line + row - first
