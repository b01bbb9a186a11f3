"""A reply as plain data, cheap enough for /predict and usable from Flask."""

from pathlib import Path
from typing import Any, NamedTuple

from flask import Response
from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header
from werkzeug.wsgi import FileWrapper

from store.encoding import to_json

Environ = dict[str, Any]
Headers = list[tuple[str, str]]

JSON = "Content-Type", "application/json"


class Reply(NamedTuple):
    status: int
    headers: Headers
    body: bytes | Path | FileWrapper
    """A path only on its way from a child process; see `spooling`."""
    counted: Any = None
    """What a child process has counted of the rows that it scored; see `serving.traffic`."""

    def for_flask(self) -> Response:
        assert not isinstance(self.body, Path)
        is_file = isinstance(self.body, FileWrapper)
        return Response(self.body, self.status, self.headers, direct_passthrough=is_file)


def json_reply(value: object, status: int = 200, kind: str = "application/json") -> Reply:
    return Reply(status, [("Content-Type", kind)], to_json(value) + b"\n")


def csv_reply(body: bytes | Path) -> Reply:
    return Reply(200, [("Content-Type", "text/csv; charset=utf-8")], body)


def wants_csv(environ: Environ) -> bool:
    accept = environ.get("HTTP_ACCEPT", "")
    if "csv" not in accept.lower():
        return False
    # Werkzeug would match `text/csv; charset=utf-8` only to an offer with the same parameters.
    kinds = MIMEAccept((kind.partition(";")[0], q) for kind, q in parse_accept_header(accept))
    return kinds.best_match(["application/json", "text/csv"]) == "text/csv"
