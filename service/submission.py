"""Turning a request for a job into an order, refusing now whatever a worker would refuse later."""

import logging
from dataclasses import asdict
from typing import Any

from halfspace.errors import LimitError
from halfspace.tables.options import Limits
from halfspace.tables.profile import Profile
from halfspace.training.plan import Features, Plan, check_compatible, make_plan
from service.backend import Backend
from service.http.problems import ApiError
from solvers.catalog import Shape, Spec, check, fit_bytes, resolve
from store.encoding import Document
from store.errors import StoreError
from store.idempotency import IdempotencyKey, first_id
from store.jobs import JobLimits, JobRequest
from store.names import would_shift
from store.repository import Record
from store.store import Store

log = logging.getLogger(__name__)

_FEWEST_ROWS_TO_VALIDATE = 20
_MOST_ROWS_FOR_FOLDS = 10_000
_MOST_CELLS_FOR_FOLDS = 2_000_000


def submit(
    backend: Backend, request: Document, once: IdempotencyKey | None, request_id: str
) -> str:
    store, settings = backend.store, backend.settings
    if earlier := first_id(store.connection, "job", once):
        return earlier
    dataset, profile = _dataset(store, request["dataset"], "dataset")
    plan = _plan(profile, request, backend.limits)
    spec, notes = _fill_defaults(request, plan)
    datasets = [dataset]
    if second := (spec["validation"] or {}).get("dataset"):
        record, profile = _dataset(store, second, "validation.dataset")
        check_compatible(plan, profile)
        datasets.append(record)
        if second == dataset.id:
            notes.append("The validation dataset is the training data, so the figures flatter it.")
    _check_validation(spec, plan)
    _check_name(store, spec, plan)
    tables = sum(record.parts["table"] for record in datasets)
    _check_solvers(spec, plan, tables, settings.max_job_memory_bytes)
    backend.quota.require(store.connection, 8 * plan.size(plan.features.degree).features)

    limits = JobLimits(
        settings.max_job_seconds, settings.max_job_memory_bytes, settings.max_storage_bytes
    )
    order = JobRequest(spec, notes, limits, asdict(backend.limits), request_id)
    job = store.jobs.create(order, [d.id for d in datasets], settings.max_queued_jobs, once)
    backend.queue.wake()
    log.info("request=%s job=%s queued", request_id, job)
    return job


def _dataset(store: Store, id_: str, field: str) -> tuple[Record, Profile]:
    try:
        record = store.datasets.get(id_)
        return record, Profile.from_json(store.datasets.read_json(record, "profile"))
    except StoreError as error:
        raise ApiError(422, "unknown_dataset", f"{field}: {error.detail}") from None


def _plan(profile: Profile, request: Document, limits: Limits) -> Plan:
    features = Features.from_spec(request["features"])
    try:
        return make_plan(
            profile, request["label"], features, request["classes"], request["positive"], limits
        )
    except LimitError as error:  # Not 413: the request is small, and what it asks for is not.
        raise ApiError(422, error.code, error.detail) from None


def _fill_defaults(request: Document, plan: Plan) -> tuple[Document, list[str]]:
    notes = []
    validation, solver = request["validation"], request["solver"]
    if validation == "auto":
        validation = _default_validation(plan)
        if validation is None:
            notes.append("There are too few rows to validate on, so nothing measures this model.")
    if solver == "auto" and validation is None:
        solver = "logistic"
    degree = request["features"]["degree"]
    if solver != "auto":
        degree = degree or 1
        solver = [*map(_resolved, solver)] if isinstance(solver, list) else _resolved(solver)
    if isinstance(request["class_weight"], dict):
        for name in request["class_weight"]:
            plan.class_index(name)
    filled = {
        "label": plan.label,
        "solver": solver,
        "features": request["features"] | {"degree": degree},
        "positive": None if plan.positive is None else plan.classes[plan.positive],
        "validation": validation,
    }
    return request | filled, notes


def _resolved(solver: str | dict[str, Any]) -> Document:
    return resolve(Spec(solver) if isinstance(solver, str) else Spec(**solver)).options()


def _scorable_rows(plan: Plan) -> int:
    """A class's only row must stay among the training rows."""
    return sum(count for count in plan.class_counts if count > 1)


def _default_validation(plan: Plan) -> Document | None:
    if _scorable_rows(plan) < _FEWEST_ROWS_TO_VALIDATE:
        return None
    size = plan.size(1)
    cells = size.nonzeros or plan.rows * size.features
    small = plan.rows <= _MOST_ROWS_FOR_FOLDS and (
        cells <= _MOST_CELLS_FOR_FOLDS or plan.rows < 2000
    )
    return {"folds": 5} if small else {"holdout": 0.2}


def _check_validation(spec: Document, plan: Plan) -> None:
    validation, guard = spec["validation"], spec["promote_if"]
    refusal = None
    if validation is None and (guard or isinstance(spec["solver"], list)):
        needs = "promote_if" if guard else "A comparison of solvers"
        refusal = f'{needs} needs validation, such as "validation": {{"folds": 2}}.'
    elif guard and not spec["name"]:
        refusal = "promote_if guards the move of `name`, so give a name."
    elif guard and "max_drop" in guard and "dataset" not in validation:
        refusal = (
            'promote_if.max_drop needs "validation": {"dataset": ...}, so that the name\'s present '
            "model is scored on the same rows."
        )
    elif validation and "dataset" not in validation:
        needed, rows = validation.get("folds", 2), _scorable_rows(plan)
        if rows < needed:
            refusal = (
                f"validation: This needs {needed} rows in classes with two rows or more, and there "
                f'are {rows}. Use fewer folds, or "validation": null.'
            )
    if refusal:
        raise ApiError(422, "invalid_validation", refusal)


def _check_name(store: Store, spec: Document, plan: Plan) -> None:
    present = spec["name"] and store.names.target(spec["name"])
    inputs = [column.name for column in plan.inputs]
    if present and would_shift(store.models.get(present).document, inputs):
        raise ApiError(
            422,
            "name_inputs_differ",
            f"name: {spec['name']!r} points at a model with as many inputs as this one, but other "
            "names or another order, so callers' array rows would be misread. Use another name, "
            "or train without one and move it with PUT /names/{name}.",
        )


def _check_solvers(spec: Document, plan: Plan, table_bytes: int, limit: int) -> None:
    degree = plan.features.degree
    size = plan.size(degree)
    weighted = spec["class_weight"] is not None
    shape = Shape(plan.rows, size.features, len(plan.classes), size.nonzeros, weighted, size.exact)
    solver = _resolved("logistic") if spec["solver"] == "auto" else spec["solver"]
    for options in solver if isinstance(solver, list) else [solver]:
        candidate = resolve(Spec(**options))
        needed = table_bytes + fit_bytes(candidate, shape)
        if needed > limit:
            raise ApiError(
                422,
                "too_large",
                f"At degree {degree} this is {plan.rows:,} rows by {size.features:,} features, for "
                f"which {candidate.name} needs about {needed:,} bytes; a job may use {limit:,} "
                "(HALFSPACE_MAX_JOB_MEMORY_BYTES). Lower features.degree or drop columns.",
            )
        check(candidate, shape)
