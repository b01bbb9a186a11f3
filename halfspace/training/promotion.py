"""Whether a name should move from its present model to a new one."""

import math

import numpy as np

from halfspace.errors import HalfspaceError
from halfspace.model.compatibility import breaks_callers
from halfspace.model.evaluation import score
from halfspace.model.model import Model
from halfspace.model.report import Validation
from halfspace.tables.dataset import Dataset
from halfspace.training.defaults import needs_validation
from halfspace.training.metrics import Predictions, measure, ranks_above_chance, standard_error
from halfspace.training.spec import JobSpec, PromoteIf


def check_guard(spec: JobSpec) -> None:
    """Refuse a `promote_if` that could not be applied. The spec must be complete."""
    if not spec.promote_if:
        return
    if not spec.method:
        raise needs_validation("promote_if")
    if not spec.name:
        detail = "promote_if guards the move of `name`, so give a name."
        raise HalfspaceError("invalid_validation", detail)
    if spec.promote_if.max_drop is not None and not spec.method.dataset:
        raise HalfspaceError(
            "invalid_validation",
            'promote_if.max_drop needs "validation": {"dataset": ...}, so that the name\'s present '
            "model is scored on the same rows.",
        )


def judge(
    spec: JobSpec, model: Model, present: Model | None, second: Dataset | None
) -> tuple[bool, str]:
    """Whether to move the name, and why. `second` is the validation dataset."""
    passed, reason = True, "The job succeeded."
    if spec.promote_if:
        passed, reason = _guard(spec.promote_if, model, present, second)
    if present and (refusal := breaks_callers(present, model)):
        return False, f"{reason} {refusal} To move the name all the same, use PUT."
    if passed and present and present.report.decision and not model.report.decision:
        reason += " Unlike the present model it has no decision, so it gives the likelier class."
    return passed, reason


def _guard(
    guard: PromoteIf, model: Model, present: Model | None, second: Dataset | None
) -> tuple[bool, str]:
    if not (validation := model.report.validation):
        return False, "Validation failed, so there is no figure to judge by."
    metric = guard.metric or "accuracy"
    if (figure := getattr(validation, metric)) is None:
        return False, f"The {metric} is undefined on the validation rows."
    sign, name = (-1, "max") if metric == "log_loss" else (1, "min")
    passed, reason = True, f"The {metric} is {figure:.6g}"
    if (bound := getattr(guard, name)) is not None:
        passed = sign * figure >= sign * bound
        reason += f"; {name} is {bound:g}"
    answers, comparable = None, present and present.classes == model.classes
    if guard.max_drop is not None and present and not comparable:
        return False, "The present model has other classes, so the two do not compare."
    if present and second and comparable and (guard.max_drop is not None or not guard.metric):
        # A comparison's figure is for the choosing, so the new model is scored afresh as well.
        columns = model.encoder.label, model.weight
        answers = score(model, second, *columns).answers, score(present, second, *columns).answers
    if answers and guard.max_drop is not None:
        ours, theirs = (getattr(_measure(model, each), metric) for each in answers)
        passed &= sign * (theirs - ours) <= guard.max_drop + 1e-12
        reason += f"; on the same rows this model has {ours:.6g} and the present one {theirs:.6g}, "
        reason += f"and max_drop is {guard.max_drop:g}"
    if guard.metric:
        return passed, f"{reason}."
    if not ranks_above_chance(validation):
        shown = "undefined" if validation.auc is None else f"{validation.auc:.3f}"
        return (
            False,
            f"{reason}, but the model is not clearly better than chance: its auc is {shown}.",
        )
    if present and comparable and (losses := _worse_log_loss(validation, present, answers)):
        worse = f"{losses[0]:.4g} against the present model's {losses[1]:.4g}"
        return False, f"{reason}, but its log_loss is clearly worse: {worse}."
    return passed, f"{reason}. Its auc, {validation.auc:.3f}, is clearly better than chance."


def _worse_log_loss(
    validation: Validation, present: Model, answers: tuple[Predictions, Predictions] | None
) -> tuple[float, float] | None:
    """The two log losses, if the new is worse by over two standard errors and a hundredth.

    With no validation dataset, the present model may have learnt from the new one's rows. Each
    then stands by its own validation, if the two were split alike.
    """
    if answers:
        losses, rival, weights = answers[0].losses, answers[1].losses, answers[0].weights
        ours, theirs = (float(np.average(each, weights=weights)) for each in (losses, rival))
        error = standard_error(losses - rival, None, weights)
        error *= math.sqrt(len(losses) / (validation.groups or len(losses)))
    else:
        earlier = present.report.validation
        if not earlier or earlier.log_loss is None or validation.log_loss is None:
            return None
        if (earlier.group, earlier.time) != (validation.group, validation.time):
            return None
        ours, theirs = validation.log_loss, earlier.log_loss
        own_error = validation.log_loss_error or 0
        error = math.hypot(own_error, earlier.log_loss_error or own_error)
    return (ours, theirs) if ours - theirs > max(2 * error, theirs / 100) else None


def _measure(model: Model, answers: Predictions) -> Validation:
    return measure("dataset", model.classes, model.discriminant.positive, 0, answers, None)
