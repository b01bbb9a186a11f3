"""Every solver option, declared once with its type, range and help."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal


@dataclass(frozen=True)
class Option:
    kind: Literal["choice", "number", "integer", "boolean", "vector", "targets"]
    help: str
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    exclusive_minimum: bool = False
    maximum: float | None = None

    def parse(self, value: Any) -> Any:
        """Return the value in its hashable form, or raise ValueError with what it must be."""
        if self.kind == "boolean":
            if not isinstance(value, bool):
                raise ValueError("true or false")
            return value
        if self.kind == "vector":
            return self._rows(value)
        if self.kind == "targets" and isinstance(value, list | tuple):
            return tuple(self._number(entry) for entry in value)
        if self.choices:
            if value not in self.choices:
                alternative = ", or a number per row" if self.kind == "targets" else ""
                raise ValueError(f"one of {', '.join(self.choices)}{alternative}")
            return value
        return self._number(value)

    def _rows(self, value: Any) -> tuple[tuple[float, ...], ...]:
        if not isinstance(value, list | tuple) or not value:
            raise ValueError("a list of numbers, bias first, or one such list per class")
        rows = value if all(isinstance(row, list | tuple) for row in value) else [value]
        return tuple(tuple(self._number(entry) for entry in row) for row in rows)

    def _number(self, value: Any) -> float:
        whole = self.kind == "integer"
        if isinstance(value, bool) or not isinstance(value, Integral if whole else Real):
            raise ValueError("a whole number" if whole else "numeric")
        number = float(value)
        if not math.isfinite(number):
            raise ValueError("finite")
        if self.minimum is not None:
            if self.exclusive_minimum and number <= self.minimum:
                raise ValueError(f"greater than {self.minimum:g}")
            if number < self.minimum:
                raise ValueError(f"at least {self.minimum:g}")
        if self.maximum is not None and number > self.maximum:
            raise ValueError(f"at most {self.maximum:g}")
        return int(number) if whole else number


OPTIONS: dict[str, Option] = {
    "update": Option(
        "choice",
        "Move by the sum over all samples (batch), or after each sample (single).",
        choices=("batch", "single"),
    ),
    "step": Option(
        "choice",
        "The step rule: η = rate (fixed), rate/k in pass k (decreasing), ‖∇J‖²/∇JᵀH∇J (optimal), "
        "a ← a − H⁻¹∇J (newton), or the fastest sound route to the optimum (auto).",
        choices=("auto", "fixed", "decreasing", "optimal", "newton"),
    ),
    "rate": Option(
        "number",
        "The learning rate η of fixed and decreasing steps. If omitted, a safe one is derived.",
        minimum=0,
        exclusive_minimum=True,
    ),
    "shuffle": Option(
        "boolean", "Visit single samples in a new random order each pass; false is file order."
    ),
    "keep": Option(
        "choice",
        "Return the weights with the fewest training errors (best), the final ones (last), or "
        "the mean over all steps (average).",
        choices=("best", "last", "average"),
    ),
    "init": Option(
        "vector", "The start vector, bias first; one per class for three classes or more."
    ),
    "max_iter": Option(
        "integer",
        "The most passes over the data. If omitted, it follows from the size of the data.",
        minimum=1,
        maximum=1_000_000_000,
    ),
    "max_seconds": Option(
        "number", "The longest that one fit may run.", minimum=0, exclusive_minimum=True
    ),
    "tol": Option(
        "number",
        "How near the optimum counts as reaching it, as a share of the criterion.",
        minimum=0,
        maximum=1,
    ),
    "margin": Option("number", "The margin b that every a·y should exceed.", minimum=0),
    "targets": Option(
        "targets",
        "The vector b: ones, fisher (n/n_class), or a positive number per row. "
        "The last two need two classes.",
        choices=("ones", "fisher"),
        minimum=0,
        exclusive_minimum=True,
    ),
    "l2": Option(
        "number", "Adds (l2/2)‖w‖², so it is 1/C. The bias is never penalised.", minimum=0
    ),
}
