"""The solvers that a job will try."""

import math
from dataclasses import dataclass, replace

from halfspace.model.report import Part
from halfspace.training.task import Task
from solvers.capacity import effort, fit_bytes
from solvers.catalog import resolve
from solvers.spec import SolverSpec

# What `auto` tries on fixed features, as (solver, l2), the most often useful first. Its budget sets
# how many.
_MENU = (
    *(("logistic", 1.0), ("svm", 1.0), ("least_squares", 1.0)),
    *(("logistic", 10.0), ("svm", 30.0), ("logistic", 0.1), ("least_squares", 100.0)),
)
# Beside learnt bases, the plain columns get a shorter one.
_SHORT_MENU = tuple(("logistic", l2) for l2 in (1.0, 8.0, 0.125, 64.0, 0.016))
# In the solvers' units of work: about half a second on small data, and up to ten times that on
# larger. It is counted and not timed, so that the same request gives the same model on any machine.
_BUDGET = 1e9
_SMALL_ROWS = 5000
_ROWS_TO_DROWN_PENALTY = 100  # for each weight

_ROUGH_TOLERANCE, _TEXT_TOLERANCE = 2e-3, 2e-2  # A closer fit predicts no better.

Kinds = tuple[str, ...]

# The bases that `auto` compares, simplest first.
LADDER: tuple[Kinds, ...] = ((), ("curves",), ("curves", "rules"), ("curves", "radial"))


@dataclass(frozen=True)
class Candidate:
    spec: SolverSpec
    basis: Kinds = ()
    rough: bool = False  # fitted in single precision
    additive_l2: float | None = None  # the penalty on the scaled signals and curves, if not l2
    text_l2: float | None = None  # beside a learnt basis, the penalty on text, if not l2
    # Of a blend: the candidates whose scores it sums, each times a factor, the largest last.
    parts: tuple[tuple[float, Candidate], ...] = ()

    @property
    def stretches(self) -> tuple[float, float]:
        """What the additive features and text's are multiplied by, so that l2 acts as their own."""
        l2, penalties = self.spec.l2 or 0, (self.additive_l2, self.text_l2)
        additive, text = (math.sqrt(l2 / own) if own else 1.0 for own in penalties)
        return additive, text

    @property
    def sampled(self) -> bool:
        """Whether it is fitted to a sample, where the rows are very many."""
        return self.rough and bool(self.basis)

    @property
    def complexity(self) -> int:
        return LADDER.index(self.basis) if self.basis in LADDER else len(LADDER)


def rough_candidate(like: Candidate, l2: float, has_text: bool) -> Candidate:
    """With the basis and the other penalties of `like`."""
    tol = _TEXT_TOLERANCE if has_text else _ROUGH_TOLERANCE
    return replace(like, spec=resolve(SolverSpec("logistic", l2=l2, tol=tol)), rough=True)


def blend_of(candidate: Candidate) -> list[Part]:
    total = sum(factor for factor, _ in candidate.parts)
    return [Part(list(c.basis), c.spec.l2 or 0.0, factor / total) for factor, c in candidate.parts]


def ladder(task: Task) -> tuple[Kinds, ...]:
    """Radial features could not see a monotone column, and would not be worth their cost."""
    return LADDER[:-1] if task.plan.monotone else LADDER


def fixed_candidates(task: Task, splits: int, learns: bool) -> list[Candidate]:
    """Those that need no search for a penalty. Simplest first, which settles a tie.

    `learns` says whether learnt bases are compared with the plain columns.
    """
    plan = task.plan
    if named := task.spec.named_solvers:
        bases = ladder(task) if learns else (plan.basis,)
        return [Candidate(spec, basis) for basis in bases for spec in named]
    if plan.basis or plan.has_text:
        return []
    chosen = _affordable(task, splits, _SHORT_MENU if learns else _MENU)
    solvers = list(dict.fromkeys(name for name, _ in _MENU))
    return sorted(chosen, key=lambda c: (solvers.index(c.spec.name), -(c.spec.l2 or 0)))


def _affordable(task: Task, splits: int, menu: tuple[tuple[str, float], ...]) -> list[Candidate]:
    """At least one."""
    plan = task.plan
    shape = plan.shape(plan.degree)
    patience = 1 if plan.rows <= _SMALL_ROWS else min(plan.rows / 2000, 10)
    left = _BUDGET * patience / (splits + 0.5)
    if menu is _SHORT_MENU and plan.rows > _ROWS_TO_DROWN_PENALTY * shape.unknowns:
        menu = menu[:1]
    chosen: list[Candidate] = []
    for name, l2 in menu:
        spec = resolve(SolverSpec(name, l2=l2 * task.penalty_scale))
        # A solver's second fit starts from its first.
        cost = effort(spec, shape) / (2 if any(c.spec.name == name for c in chosen) else 1)
        fits = cost <= left and fit_bytes(spec, shape) <= task.limits.job_memory_bytes / 2
        if fits or not chosen:
            chosen.append(Candidate(spec))
            left -= cost
    return chosen
