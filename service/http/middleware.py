"""The WSGI application: ids, access, errors, metrics and logs around every request."""

import itertools
import logging
import re
import secrets
from collections.abc import Callable
from http import HTTPStatus
from time import perf_counter
from typing import Any

from flask import Flask
from werkzeug.wsgi import FileWrapper

from service.backend import Backend
from service.http.access import HEALTH_CHECKS, check_access
from service.http.lingering import Lingering, has_body
from service.http.metrics import count_request
from service.http.problems import problem_reply
from service.http.replies import Environ, Reply
from service.serving import inference, predict

log = logging.getLogger(__name__)

_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}
_CALLERS_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_INFER = re.compile(r"/v2/models/([^/]+)/infer")
# These replies wait for cached names to expire (see `store.names`). For /predict and /v2 the model
# cache does that itself, and never waits for a Redis that is down.
_SHOWS_MODELS = re.compile(r"/($|jobs|models|names|pages)")
_UNLOGGED = (*HEALTH_CHECKS, "/metrics", "/predict", "/v2/models/<ref>/infer")
_NO_SNIFFING = ("X-Content-Type-Options", "nosniff")


class Middleware:
    def __init__(self, backend: Backend, flask: Flask) -> None:
        self._backend = backend
        self._flask = flask
        self._in_progress = backend.stalls.requests
        self._lingering = Lingering(backend.stalls)
        self._ids = map(f"req_{secrets.token_hex(4)}_{{:x}}".format, itertools.count())

    def __call__(self, environ: Environ, start_response: Callable[..., Any]) -> Any:
        started = perf_counter()
        request = environ.get("HTTP_X_REQUEST_ID")
        if not (request and _CALLERS_ID.fullmatch(request)):
            request = next(self._ids)
        environ["halfspace.request"] = request
        self._in_progress[id(environ)] = (started, environ)
        body: Any
        try:
            check_access(self._backend.settings, environ)
            status, headers, body, _ = self._dispatch(environ)
        except Exception as error:
            status, headers, body, _ = problem_reply(error, environ)
        finally:
            del self._in_progress[id(environ)]
        headers += (("X-Request-Id", request), _NO_SNIFFING)
        if status >= 400 and type(body) is bytes and has_body(environ):
            headers = [each for each in headers if each[0] != "Content-Length"]
            headers.append(("Content-Length", str(len(body))))
            body = self._lingering.reply(environ, body)
        start_response(_STATUS_LINES[status], headers)

        method, route = environ["REQUEST_METHOD"], environ.get("halfspace.route", "other")
        seconds = perf_counter() - started
        count_request(method, route, status, seconds)
        if status >= 400 or route not in _UNLOGGED:
            path = environ["PATH_INFO"][:200]
            log.info("request=%s %s %a %d %.1fms", request, method, path, status, seconds * 1000)
        return [body] if type(body) is bytes else body

    def _dispatch(self, environ: Environ) -> Reply:
        path = environ["PATH_INFO"]
        # Flask's context and routing cost more than a small prediction does.
        if environ["REQUEST_METHOD"] == "POST":
            if path == "/predict":
                environ["halfspace.route"] = path
                return predict.handle(self._backend, environ)
            if infer := _INFER.fullmatch(path):
                environ["halfspace.route"] = "/v2/models/<ref>/infer"
                return inference.handle(self._backend, environ, infer[1])
        with self._flask.request_context(environ):
            response = self._flask.full_dispatch_request()
            body: Any = response.get_app_iter(environ)
            if not isinstance(body, FileWrapper):
                body = b"".join(body)
                response.close()
        if _SHOWS_MODELS.match(path) and response.status_code != 503:
            self._backend.store.names.settle()
        return Reply(response.status_code, response.get_wsgi_headers(environ).to_wsgi_list(), body)
