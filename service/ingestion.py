"""From an uploaded file to a stored dataset, and back to its rows."""

from functools import partial

import msgspec
from redis import RedisError

from halfspace.records import to_json
from halfspace.tables.dataset import Dataset
from halfspace.tables.formats.detection import file_opener
from halfspace.tables.profile import Profile
from halfspace.tables.reading import read_dataset
from halfspace.tables.source import ReadContext
from halfspace.tables.union import union
from halfspace.training.spec import Ids, listed
from service.backend import Backend
from service.http.problems import ApiError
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


def read_profile(store: Store, record: Entry) -> Profile:
    return msgspec.json.decode(store.datasets.read(record, "profile"), type=Profile)


def find_datasets(store: Store, ids: Ids, field: str) -> list[Entry]:
    """Those that a field of a request names."""
    try:
        return [*map(store.datasets.get, listed(ids))]
    except StoreError as error:
        if error.code != "dataset_not_found":
            raise
        raise ApiError(422, "unknown_dataset", f"{field}: {error.detail}") from None


def open_datasets(backend: Backend, records: list[Entry], exact: bool = False) -> Dataset:
    read = backend.store.datasets.read
    found = {each.id: Dataset.open(each.parts, partial(read, each)) for each in records}
    return union(found, backend.limits, exact=exact)
