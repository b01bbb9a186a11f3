"""What a job will take, estimated before any row is read."""

from dataclasses import replace
from typing import NamedTuple

from halfspace.features import BASES
from halfspace.limits import Limits
from halfspace.training.budget import FINAL_ROWS
from halfspace.training.plan import Plan
from halfspace.training.spec import TrainingSpec
from solvers.capacity import effort, fit_bytes
from solvers.catalog import resolve
from solvers.shape import Shape
from solvers.spec import SolverSpec

# In the units of `Shape.work`, of which a core does about 2e9 a second.
_SMALL_WORK = 4e10
_LEAST_FOR_A_PASS = 5e4
_LEAST_FOR_A_FIT = 5e7
_SMALL_BYTES = 256 << 20
_AUTO_FITS = 4  # What `auto` spends on each split, as so many fits from a cold start.
_COPIES = 2  # Encoding and splitting hold the rows again, beside what a fit needs.


class Cost(NamedTuple):
    memory: int  # what to reserve
    least_memory: int  # the least `Limits.job_memory_bytes` with which the job is not refused
    small: bool  # whether it should take seconds, and little memory


def estimate(spec: TrainingSpec, plan: Plan, limits: Limits, table_bytes: int) -> Cost:
    """`spec` is one that `defaults.complete` has filled in."""
    solvers = spec.named_solvers or [resolve(SolverSpec("logistic"))]
    learnt = plan.with_basis(BASES) if plan.features.basis == "auto" and plan.may_learn else plan
    shape = required = learnt.shape(plan.degree)
    splits = (spec.method.folds or 1) if spec.method else 0
    if not spec.named_solvers:  # `auto` learns from a sample, in single precision.
        required = plan.with_basis(()).shape(plan.degree)
        if learnt.basis:
            shape = replace(shape, rows=min(shape.rows, FINAL_ROWS), single=True)
    least = table_bytes + max(fit_bytes(solver, required) for solver in solvers)
    memory = _COPIES * least + (fit_bytes(solvers[0], shape) if shape.single else 0)
    fits = (splits + 1) * (_AUTO_FITS if learnt is not plan or not spec.named_solvers else 1)
    work = fits * sum(_work(solver, shape) for solver in solvers)
    small = work <= _SMALL_WORK and memory <= _SMALL_BYTES
    return Cost(min(memory, limits.job_memory_bytes), least, small)


def _work(solver: SolverSpec, shape: Shape) -> float:
    passes = (solver.max_iter or 0) * max(shape.work, _LEAST_FOR_A_PASS)
    return max(effort(solver, shape), passes, _LEAST_FOR_A_FIT)
