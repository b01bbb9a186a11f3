"""Which lines of delimited text became which rows, and which were left out."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from halfspace.errors import counted

_MOST_RUNS = 10_000


@dataclass
class Skipped:
    """The lines that one pass has left out, by kind."""

    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, int] = field(default_factory=dict)
    remark: tuple[int, list[str]] | None = None  # a lone cell, allowed only after the last row
    after_header: bool = False  # whether the last line was the header again
    joined: tuple[int, int] | None = None  # the first lines with tabs that a quote made one row

    def add(self, kind: str, line: int, count: int = 1) -> None:
        self.counts[kind] += count
        self.firsts.setdefault(kind, line)

    def add_header(self, line: int) -> None:
        """The lone cells before it were titles."""
        if self.remark:
            self.add("title", self.firsts.pop("closing line"), self.counts.pop("closing line"))
        self.add("repeated header", line)
        self.remark, self.after_header = None, True

    def notes(self) -> list[str]:
        notes = [
            f"Skipped {counted(count, kind)}, starting at line {self.firsts[kind]:,}."
            for kind, count in self.counts.items()
        ]
        if self.joined:
            first, last = self.joined
            notes.append(
                f"Lines {first:,} to {last:,} are read as one row, since quotes enclose their tabs "
                "and line breaks. If they are several, save the file as CSV."
            )
        return notes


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
