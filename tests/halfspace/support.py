"""Short ways to read, plan and encode small tables."""

import io
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import xlsxwriter

from halfspace.errors import HalfspaceError
from halfspace.features.encoder import Encoder, fit_encoder
from halfspace.model.batch import read_batch
from halfspace.tables.options import Limits, ReadOptions
from halfspace.tables.reading import read_table
from halfspace.tables.table import Table
from halfspace.training.labels import labelled_rows
from halfspace.training.plan import Features, Plan, make_plan

LIMITS = Limits()


@contextmanager
def uploaded(content):
    """A scratch file. In text, " / " stands for a line break."""
    data = (content.replace(" / ", "\n") + "\n").encode() if isinstance(content, str) else content
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "upload"
        path.write_bytes(data)
        yield path


def read(content, limits=LIMITS, **options):
    with uploaded(content) as path:
        table = read_table(path, ReadOptions(**options), limits)
    return Table.load(bytearray(b"".join(table.dump())))


def cells(table):
    rows = table.preview(0, table.rows)
    return {column.name: [row[column.name] for row in rows] for column in table.columns}


def types(table):
    return {column.name: column.type for column in table.profile.columns}


def notes(holder):
    return " ".join(holder.notes)


def dense(matrix):
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix


def plan_for(content, label="y", classes=None, positive=None, limits=LIMITS, **features):
    table = content if isinstance(content, Table) else read(content, limits)
    return make_plan(table.profile, label, Features(**features), classes, positive, limits)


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
            return read_batch(path, ReadOptions(**options), LIMITS, self.encoder, echo)

    def file(self, content, **options):
        batch = self.batch(content, **options)
        return dense(batch.encode(0, batch.rows).X).tolist()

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
    encoder = Encoder.from_json(fit_encoder(table, plan, labelled.rows).to_json(), LIMITS)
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
