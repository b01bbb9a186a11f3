"""From an uploaded file to a stored dataset."""

from halfspace.records import to_json
from halfspace.tables.formats.detection import file_opener
from halfspace.tables.reading import read_table
from service.backend import Backend
from service.http.uploads import Upload
from store.encoding import Document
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
    table = read_table(file_opener(upload.path), upload.read_options(options), backend.limits)
    upload.path.unlink()  # Redis's log may need the same disk.
    document = {"name": options.get("name", upload.filename), **table.profile.describe()}
    shown = max(1, min(_PREVIEW_ROWS, _PREVIEW_CELLS // len(document["columns"])))
    with store.datasets.staged(backend.quota) as stage:
        stage.write("profile", to_json(table.profile))
        stage.write("preview", to_json(table.preview(0, shown)))
        stage.write("table", b"".join(table.dump()))
        return stage.publish(document, key)


def first_rows(store: Store, dataset: str) -> list[Document]:
    """The preview that `ingest` kept."""
    rows: list[Document] = store.datasets.read_json(store.datasets.get(dataset), "preview")
    return rows
