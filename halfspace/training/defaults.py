"""Fill in a spec's defaults, and refuse whatever is known to fail before any row is read."""

from typing import TypeVar

import msgspec

from halfspace.errors import HalfspaceError
from halfspace.features import BASES
from halfspace.limits import Limits
from halfspace.training.plan import Plan
from halfspace.training.spec import TrainingSpec, ValidationSpec
from solvers.capacity import check, fit_bytes
from solvers.catalog import resolve
from solvers.errors import SolverError
from solvers.spec import SolverSpec

Spec = TypeVar("Spec", bound=TrainingSpec)

_FEWEST_ROWS_TO_VALIDATE = 20
_MOST_ROWS_FOR_FOLDS = 10_000
_MOST_ROWS_FOR_LEARNT_FOLDS = 3000
_MOST_CELLS_FOR_FOLDS = 2_000_000


def complete(
    spec: Spec, plan: Plan, limits: Limits, table_bytes: int = 0
) -> tuple[Spec, list[str]]:
    """The spec with no default left open but what `auto` chooses, and any notes on that."""
    notes, validation = [], spec.method
    if spec.validation == "auto" and _scorable_rows(plan) < _FEWEST_ROWS_TO_VALIDATE:
        notes.append("There are too few rows to validate on, so nothing measures this model.")
    elif spec.validation == "auto":
        validation = _default_validation(plan, None, None)
    elif validation and not (validation.folds or validation.holdout or validation.dataset):
        validation = _default_validation(plan, validation.group, validation.time)
    _check_validation(spec, validation, plan)
    for name in spec.class_weight if isinstance(spec.class_weight, dict) else ():
        plan.class_index(name)
    sized = plan
    if spec.named_solvers and plan.features.basis == "auto" and plan.may_learn:
        sized = plan.with_basis(BASES)
    elif validation and not spec.named_solvers:  # `auto` learns from as many rows as fit in memory.
        sized = plan.with_basis(())
    try:
        solvers = tuple(map(resolve, spec.named_solvers or [SolverSpec("logistic")]))
        for solver in solvers:
            _check_solver(solver, sized, spec.class_weight is not None, table_bytes, limits)
    except SolverError as error:
        raise HalfspaceError(error.code, error.detail) from None
    basis = plan.features.basis if validation else plan.basis or "linear"
    features = msgspec.structs.replace(spec.features, degree=plan.degree, basis=basis)
    if spec.named_solvers or not validation:
        named = solvers if isinstance(spec.solver, tuple) else solvers[0]
        spec = msgspec.structs.replace(spec, solver=named)
    positive = None if plan.positive is None else plan.classes[plan.positive]
    filled = {
        "label": plan.label,
        "positive": positive,
        "validation": validation,
        "features": features,
    }
    return msgspec.structs.replace(spec, **filled), notes


def _scorable_rows(plan: Plan) -> int:
    """A class's only row must stay among the training rows."""
    return sum(count for count in plan.class_counts if count > 1)


def _default_validation(
    plan: Plan, group: str | bool | None, time: str | bool | None
) -> ValidationSpec:
    size = plan.size(1)
    narrow = (size.nonzeros or plan.rows * size.features) <= _MOST_CELLS_FOR_FOLDS
    most = _MOST_ROWS_FOR_LEARNT_FOLDS if plan.may_learn else _MOST_ROWS_FOR_FOLDS
    small = plan.rows <= most and (narrow or plan.rows < 2000)
    return ValidationSpec(5 if small else None, None if small else 0.2, None, group, time)


def needs_validation(what: str) -> HalfspaceError:
    detail = f'{what} needs validation, such as "validation": {{"folds": 2}}.'
    return HalfspaceError("invalid_validation", detail)


def _check_validation(spec: TrainingSpec, validation: ValidationSpec | None, plan: Plan) -> None:
    if validation is None and isinstance(spec.solver, tuple):
        raise needs_validation("A comparison of solvers")
    if validation is None and spec.features.basis == "auto":
        raise needs_validation("The basis auto")
    if validation and not validation.dataset:
        needed, rows = validation.folds or 2, _scorable_rows(plan)
        if rows < needed:
            raise HalfspaceError(
                "invalid_validation",
                f"validation: This needs {needed} rows in classes with two rows or more, and there "
                f'are {rows}. Use fewer folds, or "validation": null.',
            )


def _check_solver(
    solver: SolverSpec, plan: Plan, weighted: bool, table_bytes: int, limits: Limits
) -> None:
    shape, limit = plan.shape(plan.degree, weighted), limits.job_memory_bytes
    if solver.init and plan.features.basis != "linear":
        detail = "init gives weights for the plain columns, so it cannot go with features.basis."
        raise HalfspaceError("invalid_solver", detail)
    if (needed := table_bytes + fit_bytes(solver, shape)) > limit:
        raise HalfspaceError(
            "too_large",
            f"At degree {plan.degree} this is {plan.rows:,} rows by {shape.features:,} features, "
            f"for which {solver.name} needs about {needed:,} bytes; a job may use {limit:,} "
            "(HALFSPACE_MAX_JOB_MEMORY_BYTES). Lower features.degree, or use fewer features.",
        )
    check(solver, shape)
