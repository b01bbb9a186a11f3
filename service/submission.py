"""Queue a job, refusing now whatever a worker would refuse later."""

import logging
from dataclasses import asdict, replace

from halfspace.errors import LimitError
from halfspace.model.compatibility import would_shift
from halfspace.tables.profile import Profile
from halfspace.training.cost import estimate
from halfspace.training.defaults import complete
from halfspace.training.plan import Plan, check_compatible, make_plan
from halfspace.training.promotion import check_guard
from halfspace.training.spec import Ids, JobSpec, listed
from service.backend import Backend
from service.http.problems import ApiError
from service.ingestion import find_datasets, open_datasets, read_profile
from store import workers
from store.idempotency import IdempotencyKey, first_id
from store.jobs import JobLimits, JobRequest
from store.store import Store

log = logging.getLogger(__name__)


def submit(backend: Backend, spec: JobSpec, once: IdempotencyKey | None, request_id: str) -> str:
    store, settings = backend.store, backend.settings
    if earlier := first_id(store.connection, "job", once):
        return earlier
    datasets, profile = listed(spec.dataset), _profile(backend, spec.dataset, "dataset")
    limits, by_worker = backend.limits, settings.max_job_memory_bytes is None
    if by_worker and (offered := workers.largest_job_memory(store.connection)):
        limits = replace(limits, job_memory_bytes=offered)
    try:
        plan = make_plan(profile, spec, limits)
    except LimitError as error:  # Not 413: the request is small, and what it asks for is not.
        raise ApiError(422, error.code, error.detail) from None
    if second := listed(spec.method.dataset if spec.method else None):
        check_compatible(plan, _profile(backend, second, "validation.dataset"))
    spec, notes = complete(spec, plan, limits)
    if {*second} & {*datasets}:
        notes.append("The validation dataset is the training data, so the figures flatter it.")
    check_guard(spec)
    _check_name(store, spec.name, plan)
    backend.quota.require(store.connection, 8 * plan.size(plan.degree).features)

    allowed = JobLimits(
        settings.max_job_seconds, limits.job_memory_bytes, settings.max_storage_bytes, by_worker
    )
    cost = estimate(spec, plan, limits)
    order = JobRequest(spec.document(), notes, allowed, asdict(limits), request_id, *cost)
    job = store.jobs.create(order, [*datasets, *second], settings.max_queued_jobs, once)
    backend.queue.wake()
    log.info("request=%s job=%s queued", request_id, job)
    return job


def _profile(backend: Backend, ids: Ids, field: str) -> Profile:
    first, *others = records = find_datasets(backend.store, ids, field)
    if others:
        return open_datasets(backend, records).profile
    return read_profile(backend.store, first)


def _check_name(store: Store, name: str | None, plan: Plan) -> None:
    present = name and store.names.target(name)
    inputs = (
        [each["name"] for each in store.models.get(present).document["inputs"]] if present else []
    )
    if would_shift(inputs, [each.name for each in plan.inputs]):
        raise ApiError(
            422,
            "name_inputs_differ",
            f"name: {name!r} points at a model with as many inputs as this one, but other "
            "names or another order, so callers' array rows would be misread. Use another name, "
            "or train without one and move it with PUT /names/{name}.",
        )
