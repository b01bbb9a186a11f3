"""/datasets"""

from typing import Any

from flask import request

from service.backend import backend
from service.http.uploads import load_options
from service.ingestion import first_rows, ingest
from service.routes.base import FILE_BODY, IDEMPOTENCY_KEY, blueprint, idempotency_key
from service.schemas.base import PageQuery, page_of
from service.schemas.datasets import Dataset, Preview, PreviewQuery, UploadQuery

routes = blueprint("datasets", "Tables to train on.")


@routes.post("/datasets")
@routes.doc(
    parameters=[{"in": "query", "schema": UploadQuery}, IDEMPOTENCY_KEY],
    requestBody={"required": True, "content": FILE_BODY},
)
@routes.response(201, Dataset)
def upload_dataset() -> Any:
    """Upload a table

    Delimited text, JSON, JSON Lines, Parquet, xlsx, xls, ods, ARFF or LIBSVM. It may be
    compressed, or in a zip or tar archive.
    """
    load_options(UploadQuery(), request.args)  # Refuse a mistyped option before the upload.
    with backend().uploads.receive(request.environ) as received:
        options = load_options(UploadQuery(), received.options)
        key = idempotency_key(lambda: (received.digest(), options))
        record = backend().process(ingest, received, options, key)
    return record.document, {"Location": f"/datasets/{record.id}"}


@routes.get("/datasets")
@routes.arguments(PageQuery, location="query", as_kwargs=True)
@routes.response(200, page_of(Dataset))
def list_datasets(limit: int, after: str | None) -> Any:
    """List datasets"""
    return backend().store.datasets.page(limit, after)


@routes.get("/datasets/<id>")
@routes.response(200, Dataset)
def get_dataset(id: str) -> Any:
    """Describe a dataset"""
    return backend().store.datasets.get(id).document


@routes.get("/datasets/<id>/rows")
@routes.arguments(PreviewQuery, location="query", as_kwargs=True)
@routes.response(200, Preview)
def preview_dataset(id: str, limit: int) -> Any:
    """Preview the first rows, as they were read"""
    return {"rows": first_rows(backend().store, id)[:limit]}


@routes.delete("/datasets/<id>")
@routes.response(204)
def delete_dataset(id: str) -> None:
    """Delete a dataset

    Refused while a queued or running job uses it. Its models live on.
    """
    backend().store.datasets.delete(id)
