"""The one place where an exception becomes a reply: an RFC 9457 problem."""

import errno
import logging
from http import HTTPStatus

import redis
from marshmallow import ValidationError
from werkzeug.exceptions import HTTPException

from halfspace.errors import HalfspaceError, LimitError
from halfspace.schemas import invalid_request
from service.http.replies import Environ, Headers, Reply, json_reply
from store.errors import StoreError, explain

log = logging.getLogger(__name__)

_STORE_STATUS = {
    "dataset_in_use": 409,
    "model_in_use": 409,
    "job_ended": 409,
    "job_unfinished": 409,
    "queue_full": 429,
    "dataset_damaged": 500,
    "object_store_mismatch": 500,
    "object_store_refused": 500,
    "object_store_unavailable": 503,
    "redis_refused": 503,
    "store_unavailable": 503,
    "newer_format": 503,
    "write_interrupted": 503,
    "store_full": 507,
    "disk_full": 507,
}


class ApiError(Exception):
    def __init__(self, status: int, code: str, detail: str, headers: Headers | None = None) -> None:
        super().__init__(status, code, detail, headers)  # So that it can be pickled.
        self.status = status
        self.code = code
        self.detail = detail
        self.headers = headers or []


def problem_reply(error: Exception, environ: Environ) -> Reply:
    problem = as_problem(error)
    if problem is None:
        request = environ["halfspace.request"]
        log.error("request=%s failed", request, exc_info=error)
        problem = ApiError(
            500, "internal_error", f"Halfspace failed; its log has request {request}."
        )
    elif problem.status in (500, 507):  # Only the operator can put these right.
        log.error("request=%s %s: %s", environ["halfspace.request"], problem.code, problem.detail)
    if environ["PATH_INFO"].startswith("/v2"):
        # The Open Inference Protocol has its own shape, and knows bad input as 400.
        status = 400 if problem.status == 422 else problem.status
        reply = json_reply({"error": problem.detail}, status)
    else:
        document = {
            "title": HTTPStatus(problem.status).phrase,
            "status": problem.status,
            "code": problem.code,
            "detail": problem.detail,
        }
        reply = json_reply(document, problem.status, "application/problem+json")
    reply.headers.extend(problem.headers)
    if problem.status in (429, 503):
        reply.headers.append(("Retry-After", "1"))
    return reply


def as_problem(error: Exception) -> ApiError | None:
    """None for an error that is Halfspace's own fault."""
    match error:
        case ApiError():
            return error
        case LimitError():
            return ApiError(413, error.code, error.detail)
        case HalfspaceError():
            return ApiError(422, error.code, error.detail)
        case StoreError():
            status = (
                404 if error.code.endswith("_not_found") else _STORE_STATUS.get(error.code, 422)
            )
            return ApiError(status, error.code, error.detail)
        case ValidationError():
            return as_problem(invalid_request(error))
        case HTTPException():
            return _from_werkzeug(error)
        case redis.RedisError() if explained := explain(error):
            return as_problem(explained)
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return ApiError(507, "disk_full", "The disk is full. Free some disk space.")
        case MemoryError():
            return ApiError(413, "out_of_memory", "This needs more memory than the service has.")
    return None


def _from_werkzeug(error: HTTPException) -> ApiError:
    status = error.code or 500
    allow = [(name, value) for name, value in error.get_headers() if name == "Allow"]
    details = {
        404: "There is no such route; /docs lists them all.",
        405: "This route does not take that method; see the Allow header.",
    }
    detail = details.get(status, str(error.description))
    return ApiError(status, HTTPStatus(status).name.lower(), detail, allow)
