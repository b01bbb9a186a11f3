"""What a fit hands back."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Stop = Literal["separated", "converged", "not_separable", "max_iter", "max_seconds"]


@dataclass(frozen=True)
class Trace:
    """Parallel arrays with one entry per update. `rows` count from 0, with -1 for a batch."""

    passes: Integers
    rows: Integers
    weights: Floats  # after the update, shaped as a history's


@dataclass(frozen=True)
class History:
    """Parallel arrays with one entry per recorded iteration. Iteration 0 is the start.

    `step` is the η that led to each point, and 0 where there was none. `weights` has the shape
    [points, k, d + 1], bias first, and is kept for small models only.
    """

    iteration: Integers
    criterion: Floats
    errors: Integers
    step: Floats
    seconds: Floats
    weights: Floats | None
    trace: Trace | None = None


@dataclass(frozen=True)
class Certificate:
    """Proof that no linear machine separates the data. `rows` are counted from 0.

    For two classes the weights sum to 1 in each class, and the weighted rows give the same point
    in both. For more, entry t stands for the margin of row `rows[t]` over the class `rivals[t]`:
    the weights sum to 1, and the weighted sum of these margins is zero for every machine.
    """

    rows: Integers
    weights: Floats
    rivals: Integers | None


@dataclass(frozen=True)
class Fit:
    """A linear machine, and how the search for it ended.

    `weights` is [k, d] and `bias` is [k], with k = 1 for two classes. `errors`, `criterion` and
    `margin` describe these weights; `iterations` and `updates` describe the whole run.
    `separable` is None unless it was proved either way.
    """

    weights: Floats
    bias: Floats
    stop: Stop
    separable: bool | None
    iterations: int
    updates: int
    errors: int
    criterion: float
    margin: float | None
    seconds: float
    rate: float | None
    history: History
    notes: tuple[str, ...] = ()
    support: Integers | None = None
    certificate: Certificate | None = None

    @property
    def augmented(self) -> Floats:
        """The weights as optimisers hold them: [k, d + 1], bias first."""
        return np.column_stack([self.bias, self.weights])
