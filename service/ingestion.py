"""From an uploaded file to a stored dataset."""

from functools import partial

from redis import RedisError

from halfspace.records import to_json
from halfspace.tables.formats.detection import file_opener
from halfspace.tables.reading import read_dataset
from halfspace.tables.source import ReadContext
from service.backend import Backend
from service.http.uploads import Upload
from store.encoding import Document
from store.errors import StoreError
from store.idempotency import IdempotencyKey, first_id
from store.repository import Entry
from store.store import Store

_PREVIEW_ROWS = 100
_PREVIEW_CELLS = 50_000


def ingest(
    backend: Backend, upload: Upload, options: Document, key: IdempotencyKey | None
) -> Entry:
    store = backend.store
    if earlier := first_id(store.connection, "dataset", key):
        return store.datasets.get(earlier)
    backend.quota.require(store.connection, 0)
    with store.datasets.staged(backend.quota) as stage:
        context = read_context(backend, upload, options)
        dataset = read_dataset(file_opener(upload.path), context, stage)
        document = {"name": options.get("name", upload.filename), **dataset.profile.describe()}
        shown = max(1, min(_PREVIEW_ROWS, _PREVIEW_CELLS // len(document["columns"])))
        dataset.save(stage)
        stage.write("preview", to_json(dataset.head(shown).preview()))
        return stage.publish(document, key)


def read_context(backend: Backend, upload: Upload, options: Document) -> ReadContext:
    require_disk = partial(backend.quota.require_disk, upload.path.parent)
    own_errors = StoreError, RedisError
    return ReadContext(upload.read_options(options), backend.limits, None, require_disk, own_errors)


def first_rows(store: Store, dataset: str) -> list[Document]:
    """The preview that `ingest` kept."""
    rows: list[Document] = store.datasets.read_json(store.datasets.get(dataset), "preview")
    return rows
