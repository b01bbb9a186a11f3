"""Check an encoder's JSON form, which may come from anyone, before anything is built from it."""

from typing import Any

from halfspace.errors import HalfspaceError, listing, quote
from halfspace.features.products import MAX_DEGREE, count_terms
from halfspace.features.used_columns import UsedColumn
from halfspace.tables.options import Limits
from halfspace.tables.values.cells import LARGEST
from halfspace.training.plan import Ignored, Input

_NULL = type(None)
_NUMBER = (int, float)
_Shape = dict[str, tuple[type, ...]]
_ENCODER: _Shape = {
    "inputs": (list,),
    "ignored": (list,),
    "columns": (list,),
    "degree": (int,),
    "sparse": (bool,),
    "indexes": (list, _NULL),
    "label": (str,),
    "file_columns": (list,),
}
_INPUT: _Shape = {"name": (str,), "type": (str,), "width": (int, _NULL)}
_IGNORED: _Shape = {"name": (str,), "reason": (str,)}
_COLUMN: _Shape = {
    "name": (str,),
    "kind": (str,),
    "fill": _NUMBER,
    "centre": _NUMBER,
    "scale": _NUMBER,
    "levels": (list,),
    "decimal": (str, _NULL),
    "unit": (str,),
    "order": (str, _NULL),
}
_KINDS = ("number", "date", "category")


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise HalfspaceError("bad_model", f"The model's encoder is not valid: {fault}.")


def _fields(value: Any, shape: _Shape, what: str) -> dict[str, Any]:
    is_whole = isinstance(value, dict) and value.keys() == shape.keys()
    _require(is_whole, f"{what} must be an object of {listing(list(shape), len(shape))}")
    for name, types in shape.items():
        _require(type(value[name]) in types, f"{quote(name)} of {what} has the wrong type")
    return dict(value)


def _distinct_texts(values: list[Any], what: str) -> tuple[str, ...]:
    are_texts = all(type(value) is str and value for value in values)
    _require(are_texts and len(set(values)) == len(values), f"{what} must be distinct texts")
    return tuple(values)


def _column(value: object) -> UsedColumn:
    fields = _fields(value, _COLUMN, "a column")
    what = f"column {quote(fields['name'])}"
    for name in ("fill", "centre", "scale"):
        _require(abs(fields[name]) <= 2 * LARGEST, f"the {name} of {what} must be finite")
        fields[name] = float(fields[name])
    _require(fields["scale"] >= 1 / LARGEST, f"the scale of {what} must be positive")
    _require(fields["decimal"] in (None, ".", ","), f"{what} has an unknown decimal mark")
    _require(fields["order"] in (None, "dmy", "mdy"), f"{what} has an unknown order of dates")
    _require(fields["kind"] == "category" or not fields["levels"], f"{what} can have no levels")
    fields["levels"] = _distinct_texts(fields["levels"], f"the levels of {what}")
    return UsedColumn(**fields)


def _indexes(bounds: list[Any], limits: Limits) -> range:
    is_pair = len(bounds) == 2 and all(type(bound) is int for bound in bounds)
    _require(is_pair and bounds[0] in (0, 1) and bounds[1] > bounds[0], "indexes must be a range")
    limits.check_features(bounds[1] - 1, "The model's indexes go up to")
    return range(*bounds)


def read_encoder_fields(data: object, limits: Limits) -> dict[str, Any]:
    """The arguments of `Encoder`."""
    fields = _fields(data, _ENCODER, "it")
    # A LIBSVM file has its label on top of the limit.
    limits.check_columns(max(len(fields["inputs"]), len(fields["file_columns"]) - 1))
    inputs = tuple(Input(**_fields(each, _INPUT, "an input")) for each in fields["inputs"])
    ignored = tuple(Ignored(**_fields(each, _IGNORED, "ignored")) for each in fields["ignored"])
    columns = tuple(map(_column, fields["columns"]))
    indexes = None if fields["indexes"] is None else _indexes(fields["indexes"], limits)
    names = set(_distinct_texts([each.name for each in inputs], "the inputs' names"))
    file_columns = _distinct_texts(fields["file_columns"], "file_columns")
    left_out = {each.name for each in ignored}
    _require(left_out < names, "some input must be used, and only inputs can be ignored")
    _require(fields["label"] not in names, "the label cannot be an input")
    _require({*names, fields["label"]} <= {*file_columns}, "file_columns must list every column")
    degree = fields["degree"]
    _require(1 <= degree <= MAX_DEGREE, f"degree must be from 1 to {MAX_DEGREE}")
    if columns:
        used = [(each.name, each.type) for each in inputs if each.name not in left_out]
        _require(all(each.type in _KINDS and each.width is None for each in inputs), "unknown type")
        _require(used == [(each.name, each.kind) for each in columns], "columns must match inputs")
        _check_features(columns, indexes, degree, limits)
    else:
        block = (Input(inputs[0].name, "sparse", len(indexes or ())),)
        is_block = indexes is not None and inputs == block and fields["sparse"] and degree == 1
        _require(is_block, "with no columns, its one input must be a sparse block at degree 1")
    return fields | {
        "inputs": inputs,
        "ignored": ignored,
        "columns": columns,
        "indexes": indexes,
        "file_columns": file_columns,
    }


def _check_features(
    columns: tuple[UsedColumn, ...], indexes: range | None, degree: int, limits: Limits
) -> None:
    levels = [each.width for each in columns if each.kind == "category"]
    width = count_terms(len(columns) - len(levels), levels, degree)
    limits.check_features(width, f"At degree {degree} the model has")
    if indexes is not None:
        limits.check_columns(len(indexes))
        names = {each.name for each in columns}
        in_order = [name for name in map(str, indexes) if name in names]
        _require(in_order == [each.name for each in columns], "columns must be indexes, in order")
        unscaled = all(
            each.kind == "category" or each == UsedColumn(each.name, "number") for each in columns
        )
        _require(unscaled, "the columns of LIBSVM data cannot be filled or scaled")
