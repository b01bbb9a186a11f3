"""The fields of the forms, from what is known of a dataset or a model."""

from typing import Any, NamedTuple

from halfspace.features.used_columns import UsedColumn
from halfspace.model.drift import ORDINARY, Binning
from halfspace.model.model import Model
from halfspace.tables.profile import ColumnProfile, Profile
from halfspace.tables.values.cells import CLOCK, cell_text
from halfspace.tables.values.dates import as_date
from halfspace.training.classes import likely_labels
from store.encoding import Document

_MOST_FIELDS = 100
_MOST_CHOICES = 200
_LIKELY_CLASSES = 50


class Field(NamedTuple):
    name: str
    kind: str
    value: str
    choices: tuple[str, ...]
    hint: str


def offered_labels(profile: Profile) -> list[ColumnProfile]:
    likely = likely_labels(profile)
    return [c for c in likely if len(c.counts or ()) <= _LIKELY_CLASSES and not c.ignore]


def row_fields(model: Model, example: Document) -> list[Field]:
    """There are none where the inputs are too many, or are LIBSVM's indexes."""
    if len(columns := model.encoder.columns) > _MOST_FIELDS:
        return []
    binnings = model.reference.columns if model.reference else [Binning()] * len(columns)
    fields = []
    for column, binning in zip(columns, binnings, strict=True):
        cell = example.get(column.name, 0 if model.encoder.indexes else _typical(column, binning))
        if (
            column.kind == "category"
            and (place := column.spellings.find(cell_text(cell))) is not None
        ):
            cell = column.levels[place]
        hint = " to ".join(_written(column, float(f"{end:.6g}")) for end in column.range or ())
        hint += "" if column.unit == CLOCK else f" {column.unit}"
        choices = column.levels[:_MOST_CHOICES] if column.kind == "category" else ()
        fields.append(
            Field(column.name, column.kind, _written(column, cell), choices, hint.strip())
        )
    return fields


def _typical(column: UsedColumn, binning: Binning) -> float | str | None:
    if column.is_numeric:
        return float(f"{column.fill:.6g}")
    if column.kind != "category" or not column.levels:
        return None
    counts = binning.counts[0][ORDINARY + 1 :] if binning.levels else [0.0]
    return column.levels[(binning.levels or [0])[counts.index(max(counts))]]


def _written(column: UsedColumn, cell: Any) -> str:
    """As the training file would have it, since /predict reads text in that way."""
    if not (column.is_numeric and isinstance(cell, int | float)):
        return cell_text(cell)
    if column.kind == "date":
        return str(as_date(cell))
    if column.unit == CLOCK:
        minutes, seconds = divmod(round(cell * 3600), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    return cell_text(cell).replace(".", column.decimal or ".")
