"""Reading request bodies whole and within limits.

Under granian a body that is cut short looks like a clean end of file, so the bytes are counted.
"""

from typing import Any

from halfspace.errors import HalfspaceError, LimitError
from halfspace.tables.values.json_text import parse_json
from service.http.problems import ApiError
from service.http.replies import Environ
from service.http.stalls import READING
from service.settings import Settings, variable

READ_BYTES = 1 << 18


class Body:
    """A request body as a file whose `read` fails rather than end early or run past the limit."""

    def __init__(self, environ: Environ, settings: Settings, limit: str) -> None:
        declared = environ.get("CONTENT_LENGTH")
        chunked = "HTTP_TRANSFER_ENCODING" in environ
        self.length = None if chunked else int(declared or 0)
        self._environ = environ
        self._settings = settings
        self._limit = limit
        self._received = 0
        self._check_size(self.length or 0)

    def read(self, size: int = READ_BYTES) -> bytes:
        self._environ[READING] = True
        piece: bytes = self._environ["wsgi.input"].read(size)
        self._environ[READING] = False
        self._received += len(piece)
        self._check_size(self._received)
        if len(piece) < size and self._received < (self.length or 0):
            detail = (
                f"The body ended after {self._received:,} of {self.length:,} bytes. Send it again."
            )
            raise ApiError(400, "incomplete_body", detail)
        return piece

    def _check_size(self, size: int) -> None:
        limit = getattr(self._settings, self._limit)
        if limit and size > limit:
            remedy = " Send many rows as a file instead." * (self._limit == "max_body_bytes")
            detail = f"The body is over the limit of {limit:,} bytes ({variable(self._limit)})."
            raise ApiError(413, "body_too_large", detail + remedy, [("Connection", "close")])


def read_bytes(environ: Environ, settings: Settings) -> bytes:
    if environ.get("HTTP_CONTENT_ENCODING", "identity") != "identity":
        raise ApiError(
            415, "compressed_body", "Only files may be compressed. Send this body as is."
        )
    body = Body(environ, settings, "max_body_bytes")
    return body.read(body.length) if body.length else b"".join(iter(body.read, b""))


def parse_object(data: bytes, settings: Settings) -> dict[str, Any]:
    try:
        value = parse_json(data, settings.max_json_depth)
    except LimitError:
        raise
    except HalfspaceError as error:
        raise ApiError(400, "invalid_json", f"The body must be JSON. {error.detail}") from None
    if not isinstance(value, dict):
        raise ApiError(422, "invalid_request", "The body must be a JSON object, in braces.")
    return value
