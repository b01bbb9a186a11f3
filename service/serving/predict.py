"""POST /predict, for rows in JSON and for files."""

from typing import Any

from werkzeug.wrappers import Request

from halfspace.model.batch import read_batch
from halfspace.model.model import Model
from halfspace.tables.formats.decoding import read_start
from halfspace.tables.formats.detection import file_opener
from service.backend import Backend
from service.http.bodies import parse_object, read_bytes
from service.http.problems import ApiError
from service.http.replies import Environ, Reply, wants_csv
from service.http.uploads import Upload, is_multipart, load_options
from service.schemas.predictions import PredictQuery, PredictRequest
from service.serving.answers import InputRows, answer, as_csv, as_json
from service.serving.matrices import split_rows
from store.encoding import Document

_REQUEST = PredictRequest()
_QUERY = PredictQuery()


def handle(backend: Backend, environ: Environ) -> Reply:
    if environ["QUERY_STRING"] or is_multipart(environ):
        return _from_file(backend, environ)
    body = read_bytes(environ, backend.settings)
    request: Document
    if split := split_rows(body):
        request, given = split[0] | {"rows": []}, split[1]
    else:
        request, given = parse_object(body, backend.settings), None
    # The plainest request is the commonest, and checking it takes marshmallow longer than the rest.
    plain = type(request.get("model")) is str and type(request.get("rows")) is list
    if not plain or len(request) != 2:
        request = _REQUEST.load(request)
    model, notes = backend.models.get(request["model"])
    # An echoed cell or a category may be an integer with more digits than a float holds.
    if given is not None and (request.get("echo") or model.encoder.plain.extent.levels):
        given, request["rows"] = None, parse_object(body, backend.settings)["rows"]
    rows = _json_rows(model, request) if given is None else matrix_rows(model, given)
    rows.notes = notes
    return _reply(backend, wants_csv(environ), model, rows, request)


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
        return backend.process(_score_file, upload, model, notes, options, wants_csv(environ))


def _score_file(
    backend: Backend,
    upload: Upload,
    model: Model,
    notes: tuple[str, ...],
    options: Document,
    csv: bool,
) -> Reply:
    reading, echo = upload.read_options(options), options.get("echo", ())
    batch = read_batch(file_opener(upload.path), reading, backend.limits, model.encoder, echo)
    rows = InputRows(batch.rows, batch.chunks(), False, (*notes, *batch.notes), batch.echo)
    return _reply(backend, csv, model, rows, options)


def _refuse_json_request(upload: Upload) -> None:
    start = b"".join(read_start(upload.path, 200).split())
    if start.startswith(b"{") and b'"rows":[' in start:
        detail = 'With a query the body is a file. To send "rows", put every option in the body.'
        raise ApiError(422, "invalid_request", detail)


def _reply(backend: Backend, csv: bool, model: Model, rows: InputRows, options: Document) -> Reply:
    fields = answer(model, rows, options, backend.settings)
    return (as_csv if csv else as_json)(model, fields)
