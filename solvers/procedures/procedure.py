"""What a procedure is: a loss, paired with an optimiser and a stopping rule."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from solvers.criteria.arguments import LossTerms, frozen
from solvers.criteria.criterion import Criterion, Iterate
from solvers.criteria.losses import HINGE, SQUARED_HINGE, Loss, Penalty
from solvers.driver import Run
from solvers.linalg.conditioning import Coordinates
from solvers.problem import Problem, Tick
from solvers.results import Fit, Floats, Integers
from solvers.spec import SolverSpec
from solvers.stopping import StoppingRule

TOLERANCE = 1e-8
_QUICK_TOLERANCE = 1e-4

# Defaults that procedures share. None stands for one that depends on the data or other options.
LIMITS: dict[str, Any] = {"max_iter": None, "max_seconds": None, "trace": False}
DESCENT = {**dict.fromkeys(("update", "step", "rate")), "shuffle": True, "keep": None, "init": None}

# Pairs of `update` and `step`.
BATCH = (("batch", "fixed"), ("batch", "decreasing"))
SINGLE = (("single", "fixed"), ("single", "decreasing"))
SECOND_ORDER = (("batch", "auto"), ("batch", "optimal"), ("batch", "newton"))


class Context(NamedTuple):
    """The arguments of one fit. See `solvers.fit.fit`."""

    spec: SolverSpec
    criterion: Criterion
    seed: int
    warm: Fit | None
    quick: bool

    @property
    def tol(self) -> float:
        loosened = self.quick and self.spec.tol == TOLERANCE
        return _QUICK_TOLERANCE if loosened else self.spec.tol or 0.0


class Pairing(NamedTuple):
    optimiser: Iterable[Iterate]
    coordinates: Coordinates  # those of the optimiser's points
    rule: StoppingRule
    rate: float | None = None
    notes: tuple[str, ...] = ()
    support: Callable[[], Integers] | None = None  # the support vectors, once the run has ended


class Procedure(ABC):
    minimises: str
    choose_when: str
    loss: Loss
    defaults: Mapping[str, Any]  # every option that applies
    combinations: tuple[tuple[str, str], ...] = ()  # a spec gets the first that it agrees with
    class_weights = True
    streams = True  # whether it can do without holding all the rows at once
    gives_probabilities = False  # whether its scores are log odds
    has_support_vectors = False

    @property
    def has_margins(self) -> bool:
        """Whether it works by pushing each a·y past a margin."""
        return self.loss in (HINGE, SQUARED_HINGE)

    @abstractmethod
    def pair(self, context: Context) -> Pairing:
        """Choose the optimiser and the stopping rule."""

    def criterion(self, spec: SolverSpec, problem: Problem, tick: Tick) -> Criterion:
        arrays = self.factors(problem, tick), problem.row_weights, self.targets(spec, problem)
        factors, costs, targets = (frozen(each, np.float64) for each in arrays)
        b = 1.0 if spec.margin is None else spec.margin
        terms = LossTerms(self.loss.code, b, frozen(problem.y, np.int64), factors, costs, targets)
        penalty = Penalty(spec.l2 or 0.0, spec.l1 or 0.0, problem.signs)
        return Criterion(problem, self.loss, terms, penalty, tick)

    def factors(self, problem: Problem, tick: Tick) -> Floats | None:
        """What each row's loss is multiplied by."""
        return problem.row_weights

    def targets(self, spec: SolverSpec, problem: Problem) -> Floats | None:
        """Each row's own b, where they differ."""
        return None

    def check(self, spec: SolverSpec) -> None:
        """Refuse options that are in range but make no sense here."""
        return

    def retry(self, context: Context, pairing: Pairing, run: Run) -> Pairing | None:
        """A second pairing, where the first has failed."""
        return None

    def notes(self, spec: SolverSpec, run: Run) -> Iterator[str]:
        """What a user should know of this procedure's run in particular."""
        return iter(())

    def advice(self, spec: SolverSpec, run: Run, separable: bool | None) -> str:
        """How the note on a run that reached its limit ends."""
        return f" without converging. Raise {run.stop}."


class Separating(Procedure):
    """A procedure that converges only on separable data."""

    def advice(self, spec: SolverSpec, run: Run, separable: bool | None) -> str:
        if separable:
            return f". The data is separable: raise {run.stop}, or choose max_margin."
        return " without separating the classes. max_margin can tell if that is possible."
