"""Exporting a model as JSON, and importing one, which may come from anyone."""

import math
from typing import Any

import numpy as np
import orjson

from halfspace.errors import past_limit
from halfspace.features.encoder import Encoder
from halfspace.model.discriminant import Discriminant, Floats
from halfspace.model.model import Model
from halfspace.tables.options import Limits
from halfspace.tables.values.cells import cell_text
from service.backend import Backend
from service.http.bodies import parse_object
from service.http.problems import ApiError
from service.http.uploads import Upload
from service.schemas.portable import FORMAT, VERSION, PortableModel
from store.chunks import Parts
from store.encoding import Document, pack, to_json
from store.repository import Record

_TOLD = ("classes", "positive", "training", "validation", "importance", "notes")
_IMPORTED = "This model was imported. Its figures are as its file gave them."


def export_model(record: Record, model: Model) -> Document:
    discriminant = model.discriminant
    return {
        "format": FORMAT,
        "version": VERSION,
        **{name: record.document[name] for name in _TOLD},
        "encoder": model.encoder.to_json(),
        "weights": discriminant.weights,
        "bias": discriminant.bias,
        "temperature": discriminant.temperature,
    }


def import_model(backend: Backend, upload: Upload) -> Record:
    given = parse_object(upload.path.read_bytes(), backend.settings)
    return backend.store.models.add(*_checked(given, backend.limits), backend.quota)


def _checked(given: Document, limits: Limits) -> tuple[Document, Parts]:
    if given.get("format") != FORMAT:
        raise _invalid("This is not what GET /models/{ref}/export gives.")
    model = PortableModel().load(given)
    classes = model["classes"]
    if len(classes) > limits.classes:
        what = f"The model has {len(classes):,} classes"
        raise past_limit("too_many_classes", what, limits.classes, "HALFSPACE_MAX_CLASSES")
    names = [cell_text(name) for name in classes]
    if len(set(names)) < len(names) or any(
        c != c or abs(c) == math.inf for c in classes if type(c) is float
    ):
        raise _invalid("classes must be distinct and finite.")
    two = len(classes) == 2
    if (model["positive"] not in classes) if two else (model["positive"] is not None):
        raise _invalid("positive must be one of two classes, and null for more.")
    if validation := model["validation"]:
        _array(validation["confusion"], "validation.confusion", (len(classes), len(classes)))

    encoder = Encoder.from_json(model["encoder"], limits)
    functions = 1 if two else len(classes)
    discriminant = Discriminant(
        _array(model["weights"], "weights", (functions, encoder.width)),
        _array(model["bias"], "bias", (functions,)),
        classes.index(model["positive"]) if two else None,
        model["temperature"],
    )
    document = {"job": None, "dataset": None, **encoder.describe()} | {n: model[n] for n in _TOLD}
    document["notes"] = list(dict.fromkeys([*model["notes"], _IMPORTED]))
    try:
        to_json(document)
    except orjson.JSONEncodeError:
        raise _invalid("A whole number in it is too large.") from None
    parts = {
        "encoder": [to_json(encoder.to_json())],
        "discriminant": [pack(**discriminant.to_arrays())],
        "history": [to_json(None)],
    }
    return document, parts


def _array(value: Any, name: str, shape: tuple[int, ...]) -> Floats:
    rows = [value] if len(shape) == 1 else value
    numeric = isinstance(rows, list) and all(
        isinstance(row, list) and len(row) == shape[-1] and {*map(type, row)} <= {int, float}
        for row in rows
    )
    if (
        not numeric
        or len(value) != shape[0]
        or not np.isfinite(array := np.array(value, float)).all()
    ):
        raise _invalid(f"{name} must be finite numbers in the shape {list(shape)}.")
    return array


def _invalid(detail: str) -> ApiError:
    return ApiError(422, "bad_model", detail)
