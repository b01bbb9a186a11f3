"""Fill in a spec's defaults, and refuse whatever is known to fail before any row is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import msgspec

from halfspace.errors import HalfspaceError
from halfspace.limits import Limits
from halfspace.training.memory import held_rows, sized_plan
from halfspace.training.plan import Plan
from halfspace.training.spec import TrainingSpec, ValidationSpec
from solvers.capacity import check
from solvers.catalog import resolve
from solvers.errors import SolverError

_FEWEST_ROWS_TO_VALIDATE = 20
_MOST_ROWS_FOR_FOLDS = 10_000
_MOST_ROWS_FOR_LEARNT_FOLDS = 3000
_MOST_CELLS_FOR_FOLDS = 2_000_000


def complete[Spec: TrainingSpec](spec: Spec, plan: Plan, limits: Limits) -> tuple[Spec, list[str]]:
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
    with _as_refusal():
        solvers = tuple(map(resolve, spec.solvers_or_logistic))
    basis = plan.features.basis if validation else plan.basis or "linear"
    features = msgspec.structs.replace(spec.features, degree=plan.degree, basis=basis)
    if spec.named_solvers or not validation:
        named = solvers if isinstance(spec.solver, tuple) else solvers[0]
        spec = msgspec.structs.replace(spec, solver=named)
    positive = None if plan.positive is None else plan.classes[plan.positive]
    filled = {
        "label": plan.label,
        "positive": positive,
        "weight": plan.weight,
        "decision": spec.decision and msgspec.structs.replace(spec.decision, label=positive),
        "validation": validation,
        "features": features,
    }
    spec = msgspec.structs.replace(spec, **filled)
    _check_solvers(spec, plan, limits)
    return spec, notes


def _scorable_rows(plan: Plan) -> int:
    """A class's only row must stay among the training rows."""
    return sum(count for count in plan.class_counts if count > 1)


def _default_validation(
    plan: Plan, group: str | bool | None, time: str | bool | None
) -> ValidationSpec:
    size = plan.size(1)
    cells = size.nonzeros or plan.rows * size.features
    narrow = cells <= _MOST_CELLS_FOR_FOLDS and not plan.has_text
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
    asked = spec.decision
    if validation is None and asked and (asked.flag or asked.recall or asked.precision):
        raise needs_validation("This decision")
    if validation and not validation.dataset:
        needed, rows = validation.folds or 2, _scorable_rows(plan)
        if rows < needed:
            raise HalfspaceError(
                "invalid_validation",
                f"validation: This needs {needed} rows in classes with two rows or more, and there "
                f'are {rows}. Use fewer folds, or "validation": null.',
            )


def _check_solvers(spec: TrainingSpec, plan: Plan, limits: Limits) -> None:
    if plan.features.basis != "linear" and any(each.init for each in spec.named_solvers):
        detail = "init gives weights for the plain columns, so it cannot go with features.basis."
        raise HalfspaceError("invalid_solver", detail)
    if plan.features.basis != "linear" and any(each.trace for each in spec.named_solvers):
        detail = "trace follows the plain columns' weights, so it cannot go with features.basis."
        raise HalfspaceError("invalid_solver", detail)
    is_streamed = held_rows(spec, plan, limits) < plan.rows
    shape = sized_plan(spec, plan).shape(plan.degree, spec.class_weight is not None)
    with _as_refusal():
        for solver in spec.solvers_or_logistic:
            check(solver, replace(shape, streamed=is_streamed))


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except SolverError as error:
        raise HalfspaceError(error.code, error.detail) from None
