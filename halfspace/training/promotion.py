"""Whether a job's name should move to its new model."""

from dataclasses import dataclass

from halfspace.errors import HalfspaceError
from halfspace.features.encoder import Encoder
from halfspace.model.discriminant import Discriminant
from halfspace.training.task import Task
from halfspace.training.validation import Trial, Validator
from store.claims import Verdict
from store.encoding import Document, unpack
from store.errors import StoreError
from store.names import would_shift
from store.repository import Record
from store.store import Store


@dataclass(frozen=True)
class Evidence:
    validation: Validator | None
    winner: Trial | None
    figures: Document | None


def judge(store: Store, task: Task, evidence: Evidence, present: str | None) -> Verdict:
    try:
        record = store.models.get(present) if present else None
        if record and would_shift(record.document, [c.name for c in task.plan.inputs]):
            reason = "The present model has as many inputs, but other names or another order."
            return Verdict(False, reason)
        if not task.spec["promote_if"]:
            return Verdict(True, "The job succeeded.")
        return _guard(store, task, evidence, record)
    except (HalfspaceError, StoreError) as error:
        return Verdict(False, f"The present model could not be scored: {error.detail}")


def _guard(store: Store, task: Task, evidence: Evidence, present: Record | None) -> Verdict:
    guard = task.spec["promote_if"]
    metric = guard["metric"]
    sign, bound = (-1, "max") if metric == "log_loss" else (1, "min")
    if not (evidence.validation and evidence.winner and evidence.figures):
        return Verdict(False, "Validation failed, so there is no figure to judge by.")
    if evidence.figures[metric] is None:
        return Verdict(False, f"The {metric} is undefined on the validation rows.")
    # In a comparison, both the choosing and the model that was chosen must be good enough.
    own = evidence.validation.figures([evidence.winner])[metric]
    figure = sign * min(sign * own, sign * evidence.figures[metric])
    passed, reason = True, f"The {metric} is {figure:.6g}"
    if bound in guard:
        passed = sign * figure >= sign * guard[bound]
        reason += f"; {bound} is {guard[bound]:g}"
    if "max_drop" in guard and present:
        if present.document["classes"] != list(task.plan.classes):
            return Verdict(False, "The present model has other classes, so the two do not compare.")
        rival = _figures_of(store, task, evidence.validation, present)[metric]
        passed &= sign * (rival - figure) <= guard["max_drop"] + 1e-12
        reason += f"; the present model's is {rival:.6g} and max_drop is {guard['max_drop']:g}"
    return Verdict(passed, reason + ".")


def _figures_of(store: Store, task: Task, validation: Validator, model: Record) -> Document:
    assert task.second
    encoder = Encoder.from_json(store.models.read_json(model, "encoder"), task.limits)
    discriminant = Discriminant.from_arrays(unpack(store.models.read(model, "discriminant")))
    scored = task.second
    scores = discriminant.scores(encoder.encode_table(scored.table, scored.selection).X)
    return validation.measure(discriminant.choose(scores), discriminant.probabilities(scores))
