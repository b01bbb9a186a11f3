"""The solvers that a job will try."""

from dataclasses import dataclass

from solvers.catalog import Shape, Spec, check, fit_bytes, resolve
from solvers.errors import SolverError
from worker.assignment import Assignment

# What `auto` tries, as (solver, l2), the most often useful first. Its budget sets how many.
_LINEAR = (
    *(("logistic", 1.0), ("svm", 1.0), ("least_squares", 1.0)),
    *(("logistic", 10.0), ("svm", 30.0), ("logistic", 0.1), ("least_squares", 100.0)),
)
_QUADRATIC = (("logistic", 1.0), ("least_squares", 100.0), ("logistic", 10.0))
# In multiply-adds of one pass over all the splits. Counted, not timed, so that the same request
# gives the same model on any machine.
_BUDGET = 3e7


@dataclass(frozen=True)
class Candidate:
    spec: Spec
    degree: int


def candidates(assignment: Assignment, splits: int) -> list[Candidate]:
    """Simplest first, which settles a tie."""
    solver, degree = assignment.spec["solver"], assignment.spec["features"]["degree"]
    if solver != "auto":
        given = solver if isinstance(solver, list) else [solver]
        return [Candidate(resolve(Spec(**options)), degree) for options in given]
    chosen = _affordable(assignment, splits, _LINEAR, degree or 1, at_least=1)
    if degree is None:
        chosen += _affordable(assignment, splits, _QUADRATIC, 2, at_least=0)
    solvers = list(dict.fromkeys(name for name, _ in _LINEAR))
    return sorted(chosen, key=lambda c: (c.degree, solvers.index(c.spec.name), -(c.spec.l2 or 0)))


def _affordable(
    assignment: Assignment,
    splits: int,
    menu: tuple[tuple[str, float], ...],
    degree: int,
    at_least: int,
) -> list[Candidate]:
    plan = assignment.plan
    size, classes = plan.size(degree), len(plan.classes)
    shape = Shape(plan.rows, size.features, classes, size.nonzeros, False)
    cost = splits * (size.nonzeros or plan.rows * size.features) * (1 if classes == 2 else classes)
    room = assignment.memory_bytes / 2
    specs = [resolve(Spec(name, l2=l2)) for name, l2 in menu[: max(at_least, int(_BUDGET / cost))]]
    return [
        Candidate(spec, degree)
        for place, spec in enumerate(specs)
        if place < at_least or _fits(spec, shape, room)
    ]


def _fits(spec: Spec, shape: Shape, room: float) -> bool:
    try:
        check(spec, shape)
    except SolverError:
        return False
    return fit_bytes(spec, shape) <= room
