"""What the compiled loops take. numba compiles anew for each kind of array, so all are alike."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvers.results import Floats, Integers

# The criterion, the errors, their cost, the least margin, and the updates.
EMPTY_TALLY = np.array([0.0, 0.0, 0.0, np.inf, 0.0])


class LossTerms(NamedTuple):
    """A sum of losses, one for each row. An empty array stands for the default."""

    kind: int
    margin: float
    y: Integers
    factors: Floats  # what each row's loss is multiplied by; by default 1
    costs: Floats  # what an error on each row counts for; by default 1
    targets: Floats  # each row's own b; by default `margin`


class Rows(NamedTuple):
    """A matrix in compressed rows. A dense one has only `values`."""

    values: Floats
    columns: NDArray[np.uint32]
    starts: Integers


class Schedule(NamedTuple):
    """How single-sample descent steps."""

    rate: float
    decreasing: bool
    shuffle: bool
    l2: float


class State(NamedTuple):
    """The state that single-sample descent carries from call to call."""

    weights: Floats  # [k, d + 1]
    moments: Floats  # Σ t·Δa over the visits t, from which the mean follows; empty if unwanted
    duals: Floats  # each row's α, ‖y‖² and slack, in dual ascent; else empty
    order: Integers
    random: NDArray[np.uint64]
    scratch: Floats  # [4, k]
    pairs: Floats  # [d + 1, 2]: room for two weight vectors side by side; empty unless that pays


def frozen(values: Any, dtype: Any = None) -> NDArray[Any]:
    """A contiguous read-only view. None becomes an empty array."""
    view = np.ascontiguousarray(() if values is None else values, dtype).view()
    view.flags.writeable = False
    return view
