"""Short ways to read, plan and encode small tables."""

import io
import json
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import xlsxwriter

import halfspace
from halfspace.errors import HalfspaceError
from halfspace.features.block import TrainingRows
from halfspace.features.encoder import Encoder
from halfspace.features.selection import FeaturesSpec
from halfspace.limits import Limits
from halfspace.model.batch import read_batch
from halfspace.model.json_export import read_encoder
from halfspace.records import to_json
from halfspace.tables.dataset import Dataset
from halfspace.tables.formats.detection import file_opener
from halfspace.tables.options import ReadOptions
from halfspace.tables.reading import read_dataset
from halfspace.tables.source import ReadContext
from halfspace.tables.table import Table
from halfspace.training.labels import labelled_rows
from halfspace.training.plan import Plan, make_plan
from halfspace.training.spec import TrainingSpec

LIMITS = Limits()


@contextmanager
def uploaded(content):
    """A scratch file. In text, " / " stands for a line break."""
    data = (content.replace(" / ", "\n") + "\n").encode() if isinstance(content, str) else content
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "upload"
        path.write_bytes(data)
        yield path


class Storage(dict):
    read = dict.__getitem__

    def write(self, name, data):
        self[name] = bytes(data)


def stored(content, limits=LIMITS, storage=None, **options):
    storage = Storage() if storage is None else storage
    with uploaded(content) as path:
        context = ReadContext(ReadOptions(**options), limits)
        read_dataset(file_opener(path), context, storage).save(storage)
    return Dataset.open(storage, storage.read)


def read(content, limits=LIMITS, **options):
    return stored(content, limits, **options).load()


def cells(table):
    rows = table.preview()
    return {column.name: [row[column.name] for row in rows] for column in table.columns}


def types(table):
    return {column.name: column.type for column in table.profile.columns}


def notes(holder):
    return " ".join(holder.notes)


def dense(matrix):
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix


def as_json(value):
    return json.loads(to_json(value))


def plan_for(content, label="y", classes=None, positive=None, limits=LIMITS, **features):
    table = content if isinstance(content, Table) else read(content, limits)
    spec = TrainingSpec(
        label=label, features=FeaturesSpec(**features), classes=classes, positive=positive
    )
    return make_plan(table.profile, spec, limits)


@dataclass
class Fitted:
    table: Table
    plan: Plan
    encoder: Encoder
    X: np.ndarray
    y: np.ndarray

    def rows(self, *rows):
        return dense(self.encoder.encode_rows(list(rows)).X).tolist()

    def batch(self, content, echo=(), **options):
        with uploaded(content) as path:
            context = ReadContext(ReadOptions(**options), LIMITS)
            batch = read_batch(file_opener(path), context, Storage(), self.encoder, echo)
            return replace(batch, echo={name: [*cells] for name, cells in batch.echo.items()})

    def file(self, content, **options):
        chunks = self.batch(content, **options).chunks()
        return [row for chunk in chunks for row in dense(chunk.X).tolist()]

    def predict(self, *rows):
        """The labels that a least-squares fit gives these rows."""
        targets = np.eye(len(self.plan.classes))[self.y]
        centre = self.X.mean(axis=0)
        weights = np.linalg.lstsq(self.X - centre, targets, rcond=1e-9)[0]
        scores = (np.array(self.rows(*rows)) - centre) @ weights + targets.mean(axis=0)
        return [self.plan.classes[index] for index in scores.argmax(axis=1)]


def fit(content, label="y", **features):
    table = content if isinstance(content, Table) else read(content)
    plan = plan_for(table, label, **features)
    labelled = labelled_rows(table, plan.label, plan.classes)
    encoder = read_encoder(
        as_json(Encoder.fit(TrainingRows(plan, table, labelled.rows, labelled.y))), LIMITS
    )
    matrix = dense(encoder.encode_table(table, labelled.rows).X)
    return Fitted(table, plan, encoder, matrix, labelled.y)


@contextmanager
def refused(code, *phrases):
    with pytest.raises(HalfspaceError) as caught:
        yield
    assert caught.value.code == code, caught.value.detail
    for phrase in phrases:
        assert phrase in caught.value.detail


def workbook(**sheets):
    """An xlsx file. Each sheet is a list of rows, or a mapping from cell names to values."""
    buffer = io.BytesIO()
    settings = {"in_memory": True, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(buffer, settings) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, value in rows.items() if isinstance(rows, dict) else ():
                sheet.write(place, value)
            for number, row in enumerate(rows) if isinstance(rows, list) else ():
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def trained(content, label="y", **fields):
    """A model trained in this process. A validation dataset is given as its content too."""
    if isinstance(fields.get("validation"), dict) and "dataset" in fields["validation"]:
        fields["validation"] = {"dataset": read(fields["validation"]["dataset"])}
    return halfspace.train(read(content), label=label, **fields)


def noted(model, *words):
    return any(all(word in note for word in words) for note in model.report.notes)
