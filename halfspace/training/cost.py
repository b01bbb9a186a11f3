"""What a job will take, estimated before any row is read."""

from typing import NamedTuple

from halfspace.features import BASES
from halfspace.limits import Limits
from halfspace.training.budget import FINAL_ROWS
from halfspace.training.memory import held_rows, least_bytes, needed_bytes, sized_plan
from halfspace.training.plan import Plan
from halfspace.training.spec import TrainingSpec
from solvers.capacity import effort
from solvers.catalog import resolve
from solvers.shape import Shape
from solvers.spec import SolverSpec

# In the units of `Shape.work`, of which a core does about 2e9 a second.
_SMALL_WORK = 4e10
_LEAST_FOR_A_PASS = 5e4
_LEAST_FOR_A_FIT = 5e7
_SMALL_BYTES = 384 << 20
_FITS_IN_A_SEARCH = 4  # on each split, counted as if each had a cold start
_PASSES_IN_A_ROUGH_FIT = 30
_COPIES = 2  # Encoding and splitting hold the rows again, beside what a fit needs.
_LEARNING_BYTES = 64 << 20


class Cost(NamedTuple):
    memory: int  # what to reserve
    least_memory: int  # the least `Limits.job_memory_bytes` with which the job is not refused
    small: bool  # whether it should take seconds, and little memory


def estimate(spec: TrainingSpec, plan: Plan, limits: Limits) -> Cost:
    """`spec` is one that `defaults.complete` has filled in."""
    learnt = plan.with_basis(BASES) if plan.features.basis == "auto" and plan.may_learn else plan
    shape = sized_plan(spec, plan).shape(plan.degree)
    memory = _COPIES * needed_bytes(spec, plan, held_rows(spec, plan, limits))
    work = sum(_work(resolve(solver), shape) for solver in spec.solvers_or_logistic)
    if learnt.basis and not spec.named_solvers:  # `auto` fits a sample, in single precision.
        rows = min(plan.rows, FINAL_ROWS)
        memory += _LEARNING_BYTES + rows * learnt.rough_row_bytes
        work += _PASSES_IN_A_ROUGH_FIT * learnt.shape(1).work * rows / plan.rows
    if learnt is not plan or not spec.named_solvers:
        work *= _FITS_IN_A_SEARCH
    if spec.method:
        work *= 1 + (spec.method.folds or 1)
    small = work <= _SMALL_WORK and memory <= _SMALL_BYTES
    return Cost(min(memory, limits.job_memory_bytes), least_bytes(spec, plan), small)


def _work(solver: SolverSpec, shape: Shape) -> float:
    passes = (solver.max_iter or 0) * max(shape.work, _LEAST_FOR_A_PASS)
    return max(effort(solver, shape), passes, _LEAST_FOR_A_FIT)
