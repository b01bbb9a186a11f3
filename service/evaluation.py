"""Score a stored model on stored datasets or on a file."""

from halfspace.model.evaluation import Evaluation, evaluate, evaluate_file
from halfspace.model.model import Model
from halfspace.tables.formats.detection import file_opener
from halfspace.tables.parts import temporary_storage
from halfspace.training.spec import Ids
from service.backend import Backend
from service.http.clients import Client
from service.http.uploads import Upload
from service.ingestion import find_datasets, open_datasets, read_context
from service.processes.allowance import for_datasets
from store.encoding import Document
from store.repository import Entry


def on_datasets(backend: Backend, model: Model, ids: Ids, client: Client | None) -> Evaluation:
    records = find_datasets(backend.store, ids, "dataset")
    allowance = for_datasets(records, backend.settings)
    return backend.readers.run(_of_datasets, model, records, allowance=allowance, client=client)


def on_file(backend: Backend, model: Model, upload: Upload, options: Document) -> Evaluation:
    return backend.process(_of_file, upload, model, options, heavy=True)


def _of_datasets(backend: Backend, model: Model, records: list[Entry]) -> Evaluation:
    return evaluate(model, open_datasets(backend, records))


def _of_file(backend: Backend, upload: Upload, model: Model, options: Document) -> Evaluation:
    context = read_context(backend, upload, options)
    with temporary_storage(str(upload.path.parent), context.require_disk) as storage:
        return evaluate_file(model, file_opener(upload.path), context, storage)
