"""Whether a name should move from its present model to a new one."""

from collections.abc import Sequence

from halfspace.errors import HalfspaceError
from halfspace.model.model import Model
from halfspace.tables.table import Table
from halfspace.training.defaults import needs_validation
from halfspace.training.labels import labelled_rows
from halfspace.training.metrics import measure
from halfspace.training.spec import JobSpec


def check_guard(spec: JobSpec) -> None:
    """Refuse a `promote_if` that could not be applied. The spec must be complete."""
    if spec.promote_if and not spec.method:
        raise needs_validation("promote_if")
    if spec.promote_if and not spec.name:
        detail = "promote_if guards the move of `name`, so give a name."
        raise HalfspaceError("invalid_validation", detail)
    if (
        spec.promote_if
        and spec.promote_if.max_drop is not None
        and spec.method
        and not spec.method.dataset
    ):
        raise HalfspaceError(
            "invalid_validation",
            'promote_if.max_drop needs "validation": {"dataset": ...}, so that the name\'s present '
            "model is scored on the same rows.",
        )


def would_shift(present: Sequence[str], new: Sequence[str]) -> bool:
    """Whether array rows written for the present inputs would fit the new, yet be misread."""
    return len(present) == len(new) and list(present) != list(new)


def judge(
    spec: JobSpec, model: Model, present: Model | None, second: Table | None
) -> tuple[bool, str]:
    """Whether to move the name, and why. `second` is the validation dataset."""
    if present and would_shift(*([i.name for i in m.encoder.inputs] for m in (present, model))):
        return False, "The present model has as many inputs, but other names or another order."
    if not (guard := spec.promote_if):
        return True, "The job succeeded."
    if not model.report.validation:
        return False, "Validation failed, so there is no figure to judge by."
    metric, figure = guard.metric, getattr(model.report.validation, guard.metric)
    if figure is None:
        return False, f"The {metric} is undefined on the validation rows."
    sign, name = (-1, "max") if metric == "log_loss" else (1, "min")
    passed, reason = True, f"The {metric} is {figure:.6g}"
    if (bound := getattr(guard, name)) is not None:
        passed = sign * figure >= sign * bound
        reason += f"; {name} is {bound:g}"
    if guard.max_drop is not None and present and second:
        if present.classes != model.classes:
            return False, "The present model has other classes, so the two do not compare."
        rows = labelled_rows(second, model.encoder.label, model.classes)
        scores = present.scores(present.encoder.encode_table(second, rows.rows).X)
        answers = present.choose(scores), present.discriminant.probabilities(scores)
        rival = getattr(
            measure("dataset", model.classes, model.discriminant.positive, 0, rows.y, *answers),
            metric,
        )
        passed &= sign * (rival - figure) <= guard.max_drop + 1e-12
        reason += f"; the present model's is {rival:.6g} and max_drop is {guard.max_drop:g}"
    return passed, reason + "."
