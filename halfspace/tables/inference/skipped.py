"""Count what is left out from among a table's rows, for the dataset's notes."""

from collections import Counter
from dataclasses import dataclass, field

from halfspace.errors import counted


@dataclass
class Skipped:
    """By kind, such as "title": how many there were, and the line of the first."""

    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, int] = field(default_factory=dict)

    def add(self, kind: str, line: int, count: int = 1) -> None:
        self.counts[kind] += count
        self.firsts[kind] = min(line, self.firsts.get(kind, line))

    def notes(self, has_lines: bool = True) -> list[str]:
        return [
            f"Skipped {counted(count, kind)}"
            + (f", starting at line {self.firsts[kind]:,}." if has_lines else ".")
            for kind, count in self.counts.items()
        ]
