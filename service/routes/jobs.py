"""/jobs and /solvers"""

from typing import Any

from flask import jsonify, request

from halfspace.schemas import schema_of
from halfspace.training.spec import JobSpec
from service.backend import backend
from service.routes.base import CSV, IDEMPOTENCY_KEY, blueprint, history_response, idempotency_key
from service.schemas.base import PageQuery, page_of
from service.schemas.results import History, Job, WaitQuery
from service.submission import submit
from solvers.catalog import describe

routes = blueprint("jobs", "Training.")


@routes.post("/jobs")
@routes.doc(parameters=[{"in": "query", "schema": WaitQuery}, IDEMPOTENCY_KEY])
@routes.arguments(schema_of(JobSpec))
@routes.arguments(WaitQuery, location="query", as_kwargs=True)
@routes.response(202, Job)
def create_job(spec: JobSpec, wait: float) -> Any:
    """Train a model

    Whatever can be known to be wrong is refused here, with 422.
    """
    key, request_id = idempotency_key(spec.document), request.environ["halfspace.request"]
    job = backend().waiting.job(lambda: submit(backend(), spec, key, request_id), wait)
    return job, {"Location": f"/jobs/{job['id']}"}


@routes.get("/jobs")
@routes.arguments(PageQuery, location="query", as_kwargs=True)
@routes.response(200, page_of(Job))
def list_jobs(limit: int, after: str | None) -> Any:
    """List jobs"""
    return backend().store.jobs.page(limit, after)


@routes.get("/jobs/<id>")
@routes.arguments(WaitQuery, location="query", as_kwargs=True)
@routes.response(200, Job)
def get_job(id: str, wait: float) -> Any:
    """Show a job, or wait for it"""
    return backend().waiting.job(lambda: id, wait)


@routes.post("/jobs/<id>/cancel")
@routes.response(200, Job)
def cancel_job(id: str) -> Any:
    """Cancel a queued or running job"""
    backend().store.jobs.cancel(id)
    return backend().store.jobs.get(id)


@routes.delete("/jobs/<id>")
@routes.response(204)
def delete_job(id: str) -> None:
    """Delete a job that has ended

    Its model and that model's history live on.
    """
    backend().store.jobs.delete(id)


@routes.get("/jobs/<id>/history")
@routes.alt_response(200, **CSV)
@routes.response(200, History)
def get_job_history(id: str) -> Any:
    """The final fit's history so far"""
    return history_response(backend().store.jobs.history(id))


@routes.get("/solvers")
@routes.response(200, {"type": "object", "required": ["items", "next"]})
def list_solvers() -> Any:
    """Describe every solver and its options"""
    return jsonify({"items": describe(), "next": None})
