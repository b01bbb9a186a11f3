"""Spooling a raw or multipart upload to disk."""

import hashlib
import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from marshmallow import Schema, fields
from werkzeug.datastructures import MultiDict
from werkzeug.wrappers import Request

from halfspace.tables.options import ReadOptions
from service.http import scratch
from service.http.bodies import READ_BYTES, Body
from service.http.clients import Client
from service.http.concurrency import ConcurrencyLimit
from service.http.form_data import read_form
from service.http.problems import ApiError
from service.http.replies import Environ
from service.settings import MIB, Settings
from store.quota import Quota

_DISK_CHECK_BYTES = 16 * MIB


@dataclass(frozen=True)
class Upload:
    path: Path
    filename: str | None
    charset: str | None
    options: MultiDict[str, str]
    """The query, and any other fields of the form."""
    client: Client | None = None
    """Whose hanging up ends the work."""

    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def read_options(self, given: dict[str, Any]) -> ReadOptions:
        options = {k: v for k, v in given.items() if k in ReadOptions.__struct_fields__}
        return ReadOptions(**{"encoding": self.charset, **options})


def is_multipart(environ: Environ) -> bool:
    return bool(environ.get("CONTENT_TYPE", "")[:19].lower() == "multipart/form-data")


class Uploads:
    def __init__(self, settings: Settings, quota: Quota) -> None:
        self._settings = settings
        self._quota = quota
        self._limit = ConcurrencyLimit(
            settings.max_uploads, "uploads in progress (HALFSPACE_MAX_UPLOADS)"
        )

    @contextmanager
    def receive(self, environ: Environ) -> Iterator[Upload]:
        """The whole upload, on disk until the block ends."""
        body = Body(environ, self._settings, "max_upload_bytes")
        multipart = is_multipart(environ)
        if body.length is None and not multipart:
            raise ApiError(
                411,
                "length_required",
                "Without Content-Length a file that was cut short would look whole. "
                "Send it with curl -F file=@FILE or --data-binary @FILE.",
            )
        with self._limit.take(), scratch.folder(self._settings.scratch) as folder:
            self._quota.require_disk(folder, body.length or 0)
            spool = _spool_form if multipart else _spool_raw
            with _Spool(folder / "upload", self._quota) as file:
                upload = spool(Request(environ), body, file)
            # A client that gives a key will ask again, and then finds its dataset ready.
            returns = environ["PATH_INFO"] == "/datasets" and environ.get("HTTP_IDEMPOTENCY_KEY")
            yield upload if returns else replace(upload, client=Client(environ))


class _Spool(io.BufferedWriter):
    """A file that leaves the disk its reserve: a body may have no length, or not be alone."""

    def __init__(self, path: Path, quota: Quota) -> None:
        super().__init__(io.FileIO(path, "w"))
        self.path, self._quota, self._unchecked = path, quota, 0

    def write(self, data: Any) -> int:
        self._unchecked += len(data)
        if self._unchecked >= _DISK_CHECK_BYTES:
            self._quota.require_disk(self.path.parent, self._unchecked)
            self._unchecked = 0
        return super().write(data)


def _spool_raw(request: Request, body: Body, file: _Spool) -> Upload:
    shutil.copyfileobj(body, file, READ_BYTES)
    return Upload(file.path, None, request.mimetype_params.get("charset"), MultiDict(request.args))


def _spool_form(request: Request, body: Body, file: _Spool) -> Upload:
    form = read_form(body, request.mimetype_params.get("boundary", ""), file.write)
    options = MultiDict([*request.args.items(multi=True), *form.fields])
    return Upload(file.path, form.filename[:255] or None, form.charset, options)


def load_options(schema: Schema, options: MultiDict[str, str]) -> dict[str, Any]:
    """From a query or a form, where a list is given by repeating its name."""
    lists = {name for name, field in schema.fields.items() if isinstance(field, fields.List)}
    given = {name: values if name in lists else values[0] for name, values in options.lists()}
    loaded: dict[str, Any] = schema.load(given)
    return loaded
