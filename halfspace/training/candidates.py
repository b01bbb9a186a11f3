"""The solvers that a job will try."""

from dataclasses import dataclass

from halfspace.training.task import Task
from solvers.capacity import effort, fit_bytes
from solvers.catalog import resolve
from solvers.spec import SolverSpec

# What `auto` tries, as (solver, l2), the most often useful first. Its budget sets how many.
_LINEAR = (
    *(("logistic", 1.0), ("svm", 1.0), ("least_squares", 1.0)),
    *(("logistic", 10.0), ("svm", 30.0), ("logistic", 0.1), ("least_squares", 100.0)),
)
_QUADRATIC = (("logistic", 1.0), ("least_squares", 100.0), ("logistic", 10.0))
# For each degree, in the solvers' units of work: about half a second on small data, and up to ten
# times that on larger. It is counted and not timed, so that the same request gives the same model
# on any machine.
_BUDGET = 1e9
_SMALL_ROWS = 5000
_ENCODING = {"dense": 5, "sparse": 150}  # For each entry of the matrix.


@dataclass(frozen=True)
class Candidate:
    spec: SolverSpec
    degree: int


def candidates(task: Task, splits: int) -> list[Candidate]:
    """Simplest first, which settles a tie."""
    degree = task.spec.features.degree
    if named := task.spec.named_solvers:
        return [Candidate(spec, degree or 1) for spec in named]
    chosen = _affordable(task, splits, _LINEAR, degree or 1, at_least=1)
    if degree is None:
        chosen += _affordable(task, splits, _QUADRATIC, 2, at_least=0)
    solvers = list(dict.fromkeys(name for name, _ in _LINEAR))
    return sorted(chosen, key=lambda c: (c.degree, solvers.index(c.spec.name), -(c.spec.l2 or 0)))


def _affordable(
    task: Task,
    splits: int,
    menu: tuple[tuple[str, float], ...],
    degree: int,
    at_least: int,
) -> list[Candidate]:
    plan = task.plan
    shape = plan.shape(degree)
    entries = shape.nonzeros or plan.rows * shape.features
    patience = 1 if plan.rows <= _SMALL_ROWS else min(plan.rows / 2000, 10)
    left = _BUDGET * patience / (splits + 0.5)
    left -= entries * _ENCODING["sparse" if shape.nonzeros else "dense"] * (degree > 1)
    chosen: list[Candidate] = []
    for name, l2 in menu:
        spec = resolve(SolverSpec(name, l2=l2))
        # A solver's second fit starts from its first.
        cost = effort(spec, shape) / (2 if any(c.spec.name == name for c in chosen) else 1)
        fits = cost <= left and fit_bytes(spec, shape) <= task.limits.job_memory_bytes / 2
        if fits or len(chosen) < at_least:
            chosen.append(Candidate(spec, degree))
            left -= cost
    return chosen
