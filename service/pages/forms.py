"""The fields of the forms, from what is known of a dataset or a model."""

from typing import Any, NamedTuple

from halfspace.model.model import Model
from halfspace.tables.profile import ColumnProfile, Profile
from halfspace.tables.values.cells import cell_text, json_number
from halfspace.tables.values.dates import as_date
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


def likely_labels(profile: Profile) -> list[ColumnProfile]:
    """Last first, since that is where a table usually has it."""
    few = (each for each in profile.columns if 2 <= len(each.counts or ()) <= _LIKELY_CLASSES)
    return [each for each in few if not each.ignore][::-1]


def row_fields(model: Model, example: Document) -> list[Field]:
    """There are none where the inputs are too many, or are LIBSVM's indexes."""
    columns = model.encoder.columns
    if len(columns) > _MOST_FIELDS:
        return []
    fields = []
    for column in columns:
        shown: Any = (lambda v: str(as_date(v))) if column.kind == "date" else _short
        typical = shown(column.fill) if column.is_numeric else ""
        hint = " to ".join(map(shown, column.range)) if column.range else ""
        choices = column.levels[:_MOST_CHOICES] if column.kind == "category" else ()
        value = cell_text(example.get(column.name, 0 if model.encoder.indexes else typical))
        fields.append(
            Field(column.name, column.kind, value, choices, f"{hint} {column.unit}".strip())
        )
    return fields


def _short(value: float) -> str:
    return str(json_number(float(f"{value:.6g}")))
