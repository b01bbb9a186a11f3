"""The one place where an exception becomes a reply: an RFC 9457 problem."""

import errno
import logging
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

import redis
from marshmallow import ValidationError
from werkzeug.exceptions import HTTPException

from halfspace.errors import HalfspaceError, LimitError
from service.http.replies import Environ, Headers, Reply, json_reply
from solvers.errors import SolverError
from store.errors import UNREACHABLE, StoreError

log = logging.getLogger(__name__)

_STORE_STATUS = {
    "dataset_in_use": 409,
    "model_in_use": 409,
    "job_ended": 409,
    "job_unfinished": 409,
    "queue_full": 429,
    "newer_format": 503,
    "write_interrupted": 503,
    "store_full": 507,
    "disk_full": 507,
}
_SHOWN_ERRORS = 5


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
        case HalfspaceError() | SolverError():
            return ApiError(422, error.code, error.detail)
        case StoreError():
            status = (
                404 if error.code.endswith("_not_found") else _STORE_STATUS.get(error.code, 422)
            )
            return ApiError(status, error.code, error.detail)
        case ValidationError():
            return ApiError(
                422, "invalid_request", " ".join([*_flatten(error.messages)][:_SHOWN_ERRORS])
            )
        case HTTPException():
            return _from_werkzeug(error)
        case redis.ResponseError() if "OOM" in str(error) or "MISCONF" in str(error):
            return ApiError(
                507, "store_full", "Redis is out of memory or disk. Free some of either."
            )
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return ApiError(507, "disk_full", "The disk is full. Free some disk space.")
        case MemoryError():
            return ApiError(413, "out_of_memory", "This needs more memory than the service has.")
    if isinstance(error, UNREACHABLE):
        return ApiError(503, "store_unavailable", "Redis is out of reach. Try again shortly.")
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


def _flatten(messages: Any, path: str = "") -> Iterator[str]:
    """Marshmallow's nested messages as `features.drop[0]: Not a valid string.`"""
    if isinstance(messages, dict):
        for name, inner in messages.items():
            step = f"[{name}]" if isinstance(name, int) else f".{name[:80]}"
            yield from _flatten(inner, path if name in ("_schema", "value") else path + step)
    elif isinstance(messages, list):
        for inner in messages:
            yield from _flatten(inner, path)
    else:
        yield f"{path.removeprefix('.')}: {messages}" if path else str(messages)
