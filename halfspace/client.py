"""A client of a running service. It loads numpy and polars only for frames and predictions."""

import json
import os
import secrets
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import httpx

from halfspace.errors import HalfspaceError
from halfspace.keywords import as_json, job_fields

if TYPE_CHECKING:
    from numpy.typing import NDArray

Document = dict[str, Any]

_PIECE_BYTES = 1 << 20
_WAIT_SECONDS, _WATCHED_WAIT_SECONDS = 30, 0.25
_RETRY_SECONDS = 1


class ServiceError(HalfspaceError):
    """`document` is the service's problem, or the job that did not succeed."""

    def __init__(self, document: Document) -> None:
        error = document.get("error") or document
        super().__init__(
            error.get("code", "cancelled"), error.get("detail", "The job was cancelled.")
        )
        self.args, self.document = (document,), document


class Client:
    """`patience` is how many seconds to go on trying while the service is busy or restarting.

    `verify` is httpx's: an `ssl.SSLContext` for a private authority.
    """

    def __init__(
        self,
        url: str = "http://localhost:8000",
        api_key: str | None = None,
        patience: float = 60,
        verify: Any = True,
    ) -> None:
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        self._patience = patience
        headers = {b"Authorization": f"Bearer {api_key}".encode()} if api_key else {}
        # The service has its own limits on time, which grow with the file.
        self._http = httpx.Client(
            headers=headers, timeout=httpx.Timeout(3600, connect=10), verify=verify
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def upload(
        self, table: Any, progress: Callable[[int], object] | None = None, /, **options: Any
    ) -> Document:
        """Store a frame or a file as a dataset. `progress` is given the bytes sent so far."""
        if isinstance(table, str | os.PathLike):
            options = {"name": os.fsencode(Path(table).name).decode(errors="replace")} | options
        return self._send("/datasets", table, options, progress)

    def train(
        self,
        table: Any = None,
        spec: Mapping[str, Any] | None = None,
        progress: Callable[[Document], object] | None = None,
        **fields: Any,
    ) -> Document:
        """Upload, train and wait; return the job. It takes what `halfspace.train` takes.

        `progress` is given the job as it runs. If it raises, or on Ctrl-C, the job is cancelled.
        """
        job = self._follow(self._submit(table, job_fields(spec, fields)), progress)
        if job["status"] != "succeeded":
            raise ServiceError(job)
        if (promotion := job["promotion"]) and not promotion["promoted"]:
            _warn([f"The name {promotion['name']!r} was not moved. {promotion['reason']}"])
        return job

    def predict(self, model: str, table: Any, **options: Any) -> "NDArray[Any]":
        """The label of each row. `options` are `threshold` and a file's options."""
        import numpy as np

        reply = self._predict(model, table, options | {"probabilities": False})
        return np.array(reply["labels"], object if isinstance(reply["classes"][0], str) else None)

    def predict_proba(self, model: str, table: Any, **options: Any) -> "NDArray[Any]":
        """[rows, classes], in the order of the model's `classes`."""
        import numpy as np

        reply = self._predict(model, table, options)
        return np.array(reply["probabilities"], float).reshape(-1, len(reply["classes"]))

    def evaluate(self, model: str, table: Any, **options: Any) -> Document:
        """The figures of validation on a labelled frame, file or dataset, and its drift."""
        path = f"/models/{quote(model, safe='')}/evaluate"
        if _is_id(table):
            return dict(self.request("POST", path, json={"dataset": table}))
        return self._send(path, table, options)

    def model(self, ref: str) -> Document:
        """A model's document, by its name or id."""
        found: Document = self.request("GET", f"/models/{quote(ref, safe='')}")
        return found

    def request(
        self, method: str, path: str, body: Callable[[], Any] | None = None, **options: Any
    ) -> Any:
        """The JSON of any route. `options` are httpx's, and `body` makes each try's content."""
        give_up = time.monotonic() + self._patience
        while True:
            try:
                options |= {"content": body()} if body else {}
                response = self._http.request(method, self.url + path, **options)
            except (httpx.TransportError, httpx.InvalidURL) as error:
                detail = f"No answer from {self.url} ({error})."
                if "CERTIFICATE" not in detail:
                    detail += " Is `halfspace serve` running there?"
                raise ServiceError({"code": "unreachable", "detail": detail}) from None
            if response.status_code not in (429, 503) or time.monotonic() > give_up:
                return _json(response)
            time.sleep(_RETRY_SECONDS)

    def _submit(self, table: Any, given: Document) -> Document:
        """A job that is refused leaves none of its uploads behind."""
        options, validation, uploaded = given.pop("read", {}), given.get("validation"), []

        def stored(data: Any) -> Any:
            if isinstance(data, list):
                return [*map(stored, data)]
            if _is_id(data):
                return data
            uploaded.append(dataset := self.upload(data, **options))
            _warn(dataset["notes"])
            return dataset["id"]

        try:
            if table is not None:
                given["dataset"] = stored(table)
            if isinstance(validation, Mapping) and "dataset" in validation:
                given["validation"] = {**validation, "dataset": stored(validation["dataset"])}
            key = {"Idempotency-Key": secrets.token_hex(16)}
            job: Document = self.request(
                "POST", "/jobs", content=json.dumps(as_json(given)), headers=key
            )
            return job
        except HalfspaceError, OSError:
            for dataset in uploaded:
                with suppress(ServiceError):
                    self.request("DELETE", f"/datasets/{dataset['id']}")
            raise

    def _predict(self, model: str, table: Any, options: Document) -> Document:
        reply: Document
        if getattr(table, "shape", None) and not len(table):  # A file of no rows is refused.
            reply = self.request("POST", "/predict", json={"model": model, "rows": []})
        else:
            reply = self._send("/predict", table, options | {"model": model})
        _warn(reply["notes"])
        return reply

    def _send(
        self,
        path: str,
        table: Any,
        options: Document,
        progress: Callable[[int], object] | None = None,
    ) -> Document:
        query = {name: value for name, value in as_json(options).items() if value is not None}
        if not isinstance(table, str | os.PathLike):
            query.pop("format", None)  # That is for the files of a list, and this goes as Parquet.
        with _as_file(table) as file:
            length = {"Content-Length": str(file.stat().st_size)}
            body = partial(_pieces, file, progress)
            reply: Document = self.request("POST", path, body, params=query, headers=length)
        return reply

    def _follow(self, job: Document, progress: Callable[[Document], object] | None) -> Document:
        path, answered = f"/jobs/{job['id']}", time.monotonic()
        wait = {"wait": _WATCHED_WAIT_SECONDS if progress else _WAIT_SECONDS}
        try:
            while True:
                if progress:
                    progress(job)
                if job["status"] not in ("queued", "running"):
                    return job
                try:
                    job, answered = self.request("GET", path, params=wait), time.monotonic()
                except ServiceError as error:  # The job goes on while the API restarts.
                    is_away = error.code in ("unreachable", "not_halfspace")
                    if not is_away or time.monotonic() > answered + self._patience:
                        raise
                    time.sleep(_RETRY_SECONDS)
        except ServiceError:
            raise
        except BaseException:
            with suppress(httpx.TransportError):
                self._http.post(f"{self.url}{path}/cancel")
            raise


def _is_id(table: Any) -> bool:
    return isinstance(table, str) and table.startswith("ds_") and not Path(table).exists()


@contextmanager
def _as_file(table: Any) -> Iterator[Path]:
    if isinstance(table, str | os.PathLike):
        if not (path := Path(table).expanduser().resolve(strict=True)).is_file():
            raise HalfspaceError("not_a_table", f"{table} is not a regular file.")
        yield path
        return
    from halfspace.tables.python_data import write_parquet

    with tempfile.NamedTemporaryFile() as file:
        write_parquet(table, Path(file.name))
        yield Path(file.name)


def _pieces(file: Path, progress: Callable[[int], object] | None) -> Iterator[bytes]:
    with file.open("rb") as source:
        while piece := source.read(_PIECE_BYTES):
            yield piece
            if progress:
                progress(source.tell())


def _json(response: httpx.Response) -> Any:
    if response.status_code == 204:
        return None
    with suppress(ValueError):
        if response.is_success:
            return response.json()
        if response.headers.get("Content-Type") == "application/problem+json":
            raise ServiceError(response.json())
    detail = f"{response.url} answered {response.status_code}, but not as Halfspace does."
    raise ServiceError({"code": "not_halfspace", "detail": detail})


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=4)
