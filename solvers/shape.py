"""The size of a problem, and the choices of algorithm that follow from it."""

from dataclasses import dataclass
from typing import Literal

# The side of the largest square matrix that an exact optimiser factors.
MAX_ORDER = 5000


@dataclass(frozen=True)
class Shape:
    """The size of a problem. `nonzeros` is None for a dense matrix."""

    rows: int
    features: int
    classes: int
    nonzeros: int | None = None
    weighted: bool = False
    exact: bool = True  # False where `features` is only an upper bound
    float32: bool = False  # twice as quick as float64, and suits only loose tolerances
    streamed: bool = False  # read a part at a time, with nothing held for each row
    signed: bool = False  # whether some weights must keep a sign

    @property
    def functions(self) -> int:
        """The number k of discriminant functions."""
        return 1 if self.classes == 2 else self.classes

    @property
    def unknowns(self) -> int:
        return self.functions * (self.features + 1)

    @property
    def work(self) -> int:
        """The cost of one pass in multiply-adds, counting 20 for the loss of each score."""
        entries = self.rows * self.features if self.nonzeros is None else 4 * self.nonzeros
        return (entries + 20 * self.rows) * self.functions + self.unknowns


def in_sample_space(shape: Shape, *, exact: bool) -> bool:
    """Whether to work in the span of the rows, which has fewer dimensions than the features."""
    is_wide = shape.features > max(shape.rows, 100) and not shape.streamed
    return is_wide and shape.rows <= (MAX_ORDER if exact else 1000)


def hessian_form(shape: Shape, *, shared: bool) -> Literal["full", "blocks", "diagonal"]:
    """How much of the Hessian is worth factoring. Under least squares, classes share one block."""
    widest = 2500 if shape.nonzeros is None else 600
    if shared:
        return "full" if shape.features <= 2 * widest else "diagonal"
    if shape.features > widest or shape.unknowns * shape.features > MAX_ORDER**2:
        return "diagonal"
    return "full" if shape.functions == 1 or shape.unknowns <= 1200 else "blocks"


def memory_length(unknowns: int) -> int:
    """The steps that L-BFGS remembers: fewer where reading them rivals a pass over the data."""
    return 20 if unknowns < 50_000 else 5
