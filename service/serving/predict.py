"""POST /predict, for rows in JSON and for files."""

import time
from functools import partial
from threading import Lock
from typing import Any

import msgspec
from werkzeug.wrappers import Request

from halfspace.arrays import Floats
from halfspace.model.batch import read_batch
from halfspace.model.model import Model
from halfspace.tables.formats.decoding import read_start
from halfspace.tables.formats.detection import file_opener
from halfspace.tables.parts import temporary_storage
from service.backend import Backend
from service.http.bodies import parse_object, read_bytes
from service.http.problems import ApiError
from service.http.replies import Environ, Reply, wants_csv
from service.http.spooling import Spool, opened
from service.http.uploads import Upload, is_multipart, load_options
from service.ingestion import read_context
from service.schemas.predictions import PredictQuery, PredictRequest
from service.serving.answers import BLOCK_VALUES, InputRows, count_values, row_values
from service.serving.matrices import split_rows
from service.serving.offloading import LARGE_BODY_BYTES, in_child
from service.serving.traffic import count_as_scored
from service.serving.writing import as_csv, large_json, small_json
from service.settings import Settings
from store.encoding import Document


class _Naming(msgspec.Struct):
    model: str


_NAMING = msgspec.json.Decoder(_Naming)
# Scanning a large body holds the GIL, so small requests get a turn between one and the next.
_scanning, _PAUSE_SECONDS = Lock(), 0.005
_REQUEST = PredictRequest()
_QUERY = PredictQuery()


def handle(backend: Backend, environ: Environ) -> Reply:
    if environ["QUERY_STRING"] or is_multipart(environ):
        return _from_file(backend, environ)
    body, csv = read_bytes(environ, backend.settings), wants_csv(environ)
    if len(body) > LARGE_BODY_BYTES:
        model, notes = backend.models.get(_model_named(body, backend.settings))
    else:
        request, given = _parse(body, backend.settings)
        model, notes = backend.models.get(request["model"])
        rows = _given_rows(model, request, given, body, backend.settings)
        rows.notes, rows.watch = notes, partial(backend.traffic.see, model)
        if count_values(model, rows, request, backend.settings) <= BLOCK_VALUES:
            return as_csv(model, rows, request, None) if csv else small_json(model, rows, request)
    reply = in_child(backend, environ, _score_body, body, model, notes, csv)
    backend.traffic.add(model, reply.counted)
    return reply


def _parse(body: bytes, settings: Settings) -> tuple[Document, Floats | None]:
    """The request and, if they are all numbers, its rows."""
    request: Document
    if split := split_rows(body):
        request, given = split[0] | {"rows": []}, split[1]
    else:
        request, given = parse_object(body, settings), None
    # The plainest request is the commonest, and checking it takes marshmallow longer than the rest.
    plain = type(request.get("model")) is str and type(request.get("rows")) is list
    return request if plain and len(request) == 2 else _REQUEST.load(request), given


def _model_named(body: bytes, settings: Settings) -> str:
    """Without making objects of the rows, unless the JSON is not strict."""
    try:
        with _scanning:
            time.sleep(_PAUSE_SECONDS)
            return _NAMING.decode(body).model
    except msgspec.DecodeError, UnicodeError, RecursionError:
        return str(_parse(body, settings)[0]["model"])


def _score_body(
    backend: Backend, spool: Spool, body: bytes, model: Model, notes: tuple[str, ...], csv: bool
) -> Reply:
    request, given = _parse(body, backend.settings)
    rows = _given_rows(model, request, given, body, backend.settings)
    rows.notes = notes
    count_values(model, rows, request, backend.settings)
    return _large_reply(model, rows, request, spool, csv)


def _large_reply(
    model: Model, rows: InputRows, options: Document, spool: Spool, csv: bool
) -> Reply:
    counts = count_as_scored(model, rows)
    return (as_csv if csv else large_json)(model, rows, options, spool)._replace(counted=counts)


def _given_rows(
    model: Model, request: Document, given: Floats | None, body: bytes, settings: Settings
) -> InputRows:
    # An echoed cell or a category may be an integer with more digits than a float holds.
    encoder = model.encoder
    if given is not None and (request.get("echo") or encoder.plain.extent.levels or encoder.worded):
        given, request["rows"] = None, parse_object(body, settings)["rows"]
    return _json_rows(model, request) if given is None else matrix_rows(model, given)


def matrix_rows(model: Model, matrix: Any) -> InputRows:
    return InputRows(len(matrix), map(model.encoder.encode_numbers, (matrix,)))


def list_rows(model: Model, rows: list[Any]) -> InputRows:
    return InputRows(len(rows), map(model.encoder.encode_rows, (rows,)))


def _json_rows(model: Model, request: Document) -> InputRows:
    rows = list_rows(model, request["rows"])
    if names := request.get("echo"):
        places = {column.name: place for place, column in enumerate(model.encoder.inputs)}
        rows.echo = {n: _echo(request["rows"], n, places.get(n)) for n in dict.fromkeys(names)}
    return rows


def _echo(rows: list[Any], name: str, place: int | None) -> list[Any]:
    cells = []
    for number, row in enumerate(rows, 1):
        if isinstance(row, dict) and name in row:
            cells.append(row[name])
        elif isinstance(row, list) and place is not None and place < len(row):
            cells.append(row[place])
        else:
            raise ApiError(
                422, "unknown_column", f"echo: Row {number} has no column {name[:80]!r}."
            )
    return cells


def _from_file(backend: Backend, environ: Environ) -> Reply:
    if not is_multipart(environ):  # A form may bring the options itself.
        backend.models.get(load_options(_QUERY, Request(environ).args)["model"])
    with backend.uploads.receive(environ) as upload:
        options = load_options(_QUERY, upload.options)
        model, notes = backend.models.get(options["model"])
        _refuse_json_request(upload)
        arguments = upload, model, notes, options, wants_csv(environ)
        # Each cell takes two bytes at the least.
        most_rows = upload.path.stat().st_size // (2 * max(1, len(model.encoder.columns)))
        is_long = most_rows * max(row_values(model, options), len(model.classes)) > BLOCK_VALUES
        reply = backend.process(_score_file, *arguments, heavy=is_long)
        backend.traffic.add(model, reply.counted)
        return opened(reply)


def _score_file(
    backend: Backend,
    upload: Upload,
    model: Model,
    notes: tuple[str, ...],
    options: Document,
    csv: bool,
) -> Reply:
    folder, context = upload.path.parent, read_context(backend, upload, options)
    with temporary_storage(str(folder), context.require_disk) as storage:
        opener, echo = file_opener(upload.path), options.get("echo", ())
        batch = read_batch(opener, context, storage, model.encoder, echo)
        rows = InputRows(batch.rows, batch.chunks(), False, (*notes, *batch.notes), batch.echo)
        count_values(model, rows, options, backend.settings)
        return _large_reply(model, rows, options, Spool(folder, backend.quota), csv)


def _refuse_json_request(upload: Upload) -> None:
    start = b"".join(read_start(upload.path, 200).split())
    if start.startswith(b"{") and b'"rows":[' in start:
        detail = 'With a query the body is a file. To send "rows", put every option in the body.'
        raise ApiError(422, "invalid_request", detail)
