"""The rows that a certificate names, read from their dataset."""

import numpy as np

from service.backend import Backend
from service.http.problems import ApiError
from service.ingestion import find_datasets, open_datasets
from service.processes.allowance import for_datasets
from store.encoding import Document
from store.repository import Entry

MOST_ROWS = 50
_MOST_COLUMNS = 12


def certificate_rows(backend: Backend, spec: Document, proof: Document) -> dict[int, Document]:
    """By their numbers. There are none once the dataset has been deleted."""
    try:
        records = find_datasets(backend.store, spec["dataset"], "dataset")
    except ApiError:
        return {}
    arguments = records, spec["label"], proof["rows"][:MOST_ROWS]
    return backend.readers.run(_read, *arguments, allowance=for_datasets(records, backend.settings))


def _read(
    backend: Backend, records: list[Entry], label: str, rows: list[int]
) -> dict[int, Document]:
    dataset = open_datasets(backend, records, exact=True)
    names = [label, *(each.name for each in dataset.layout.columns[:_MOST_COLUMNS])]
    wanted = np.array(rows) - 1
    table = dataset.only(names).sample(lambda part: np.flatnonzero(np.isin(part.origin, wanted)))
    pairs = zip(table.origin, table.preview(), strict=True)
    return {int(place) + 1: {n: row[n] for n in names if n in row} for place, row in pairs}
