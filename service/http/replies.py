"""A reply as plain data, cheap enough for /predict and usable from Flask."""

from typing import Any, NamedTuple

from flask import Response
from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header

from store.encoding import to_json

Environ = dict[str, Any]
Headers = list[tuple[str, str]]


class Reply(NamedTuple):
    status: int
    headers: Headers
    body: bytes

    def for_flask(self) -> Response:
        return Response(self.body, self.status, self.headers)


def json_reply(value: object, status: int = 200, kind: str = "application/json") -> Reply:
    return Reply(status, [("Content-Type", kind)], to_json(value) + b"\n")


def csv_reply(body: bytes) -> Reply:
    return Reply(200, [("Content-Type", "text/csv; charset=utf-8")], body)


def wants_csv(environ: Environ) -> bool:
    accept = environ.get("HTTP_ACCEPT", "")
    return (
        "csv" in accept
        and parse_accept_header(accept, MIMEAccept).best_match(["application/json", "text/csv"])
        == "text/csv"
    )
