"""Write the tour's small tables beside this file."""

from pathlib import Path

import numpy as np

rng = np.random.default_rng(7)


def write(name: str, *clusters: tuple[str, float, float, float, int]) -> None:
    """Each cluster is a class, a centre, a spread and a number of rows."""
    lines = ["x1,x2,class"]
    for label, x1, x2, spread, rows in clusters:
        lines += [f"{a:.2f},{b:.2f},{label}" for a, b in rng.normal((x1, x2), spread, (rows, 2))]
    Path(__file__).with_name(f"{name}.csv").write_text("\n".join(lines) + "\n")


write("separable", ("a", 2, 3, 0.8, 15), ("b", 5, 1.5, 0.8, 15))
write("lopsided", ("a", 0, 0, 0.5, 16), ("b", 3, 0, 0.5, 10), ("b", 22, 0, 1, 6))
write("xor", *(("ab"[x1 != x2], x1, x2, 0.15, 10) for x1 in (0, 1) for x2 in (0, 1)))
write("three", *((name, 3 * n, 2.5 * n, 0.8, 20) for n, name in enumerate("abc")))
write(
    "five",
    ("a", 0, 0, 0.7, 30),
    *((name, 4 * np.cos(1.57 * n), 4 * np.sin(1.57 * n), 1, 30) for n, name in enumerate("bcde")),
)
