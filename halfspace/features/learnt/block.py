"""The protocol of learnt blocks. They read the *signals*: the plain features that a basis uses."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray
from scipy.sparse import csr_array

from halfspace.arrays import Floats, Indices, Sparse
from halfspace.features.block import Block, Graph
from halfspace.features.learnt.wording import Wording
from halfspace.tables.values.cells import LARGEST

Place = Annotated[int, Meta(ge=0, lt=2**31)]
Value = Annotated[float, Meta(ge=-2 * LARGEST, le=2 * LARGEST)]


class Signals(NamedTuple):
    """[rows, signals], in the data's units and then scaled. In ONNX, the names of two nodes."""

    raw: Any
    scaled: Any


class Lesson(NamedTuple):
    """What a block may learn from."""

    signals: Signals
    groups: Indices  # for each signal, a number that the levels of one category share, or -1
    y: Indices
    classes: int
    weights: Floats | None  # of each row's loss
    counts: Floats | None  # how many rows each stands for, which is a factor of those
    pilot: Callable[[], Floats]  # the log odds that an additive model gives: [rows, functions]
    rng: np.random.Generator
    tick: Callable[[], None]  # to call often: it raises to interrupt


class Learnt(NamedTuple):
    """A block, and the matrix that solvers fit in place of its features: features @ mixing.

    The mixing sets what the penalty punishes. It ends up in the weights, so no model holds it.
    """

    block: LearntBlock
    mixing: NDArray[Any] | float  # one factor, a factor for each feature, or upper triangular


class LearntBlock(Block, ABC):
    """A dataclass whose features are 0, or mostly so, at a typical row."""

    additive: ClassVar[bool] = False  # whether each feature reads one signal

    @classmethod
    def learn(cls, lesson: Lesson) -> Learnt | None:
        """None where the rows give it no features. `Scaled` comes before any lesson."""
        return None

    @classmethod
    @abstractmethod
    def size(cls, rows: int, signals: int, classes: int) -> int:
        """An upper bound on its features."""

    @abstractmethod
    def is_valid(self, signals: int) -> bool:
        """Whether the fields, which may come from anyone, agree with one another."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def arrays(self) -> Sequence[NDArray[Any]]:
        """Its fields as `transform` uses them, and `one_row` too."""
        return ()

    @abstractmethod
    def names(self, wording: Wording) -> Sequence[str]: ...

    @abstractmethod
    def reads(self, signals: int) -> Sparse:
        """[features, signals]: equal shares, for the signals that each feature depends on."""

    @abstractmethod
    def transform(self, signals: Signals) -> NDArray[Any]:
        """[rows, features]."""

    @abstractmethod
    def contributions(self, signals: Signals, weights: Floats) -> Floats:
        """[rows, functions, signals], which sum to the features times the weights."""

    @abstractmethod
    def onnx(self, graph: Graph, signals: Signals) -> str: ...


def equal_shares(owners: Sequence[Sequence[int]], signals: int) -> Sparse:
    """[features, signals], from the signals that each feature reads."""
    counts = np.array([*map(len, owners)])
    read, starts = np.fromiter(chain(*owners), np.intp), np.append(0, counts.cumsum())
    return csr_array((np.repeat(1 / counts, counts), read, starts), (len(owners), signals))
