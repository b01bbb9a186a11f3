"""`halfspace.train` as Python callers use it: on frames and paths, with fields as keywords."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import msgspec

from halfspace.errors import HalfspaceError
from halfspace.limits import Limits
from halfspace.model.model import Model
from halfspace.schemas import parse
from halfspace.tables.dataset import Dataset
from halfspace.tables.options import ReadOptions
from halfspace.tables.parts import temporary_storage
from halfspace.tables.python_data import opener
from halfspace.tables.reading import read_dataset
from halfspace.tables.source import ReadContext
from halfspace.tables.table import Table
from halfspace.tables.union import union
from halfspace.tables.values.cells import cell_text
from halfspace.training import train as training
from halfspace.training.progress import Progress
from halfspace.training.spec import TrainingSpec


def train(
    table: Any,
    spec: TrainingSpec | Mapping[str, Any] | None = None,
    progress: Callable[[Progress], object] | None = None,
    **fields: Any,
) -> Model:
    """Train on a pandas or polars frame, on a path, or on a list of those.

    A job's fields come as `spec`, as keywords, or both. `progress` is called at least once a pass,
    and may raise to cancel.
    """
    if not isinstance(spec, TrainingSpec | Mapping | None):
        detail = 'Give one table and name its label, as in train(frame, label="churned").'
        raise HalfspaceError("invalid_request", detail)
    given = msgspec.to_builtins(spec) if isinstance(spec, TrainingSpec) else dict(spec or {})
    given |= fields
    options = parse(ReadOptions, _as_json(given.pop("read", {})))
    context = ReadContext(options, Limits.from_environment())
    validation = given.get("validation")
    has_second = isinstance(validation, Mapping) and "dataset" in validation
    if has_second:
        given["validation"] = {**given["validation"], "dataset": "-"}
    if type(label := _as_json(given.get("label"))) is int:  # pandas may number its columns.
        given["label"] = str(label)
    parsed = parse(TrainingSpec, _as_json(given))
    with ExitStack() as stack:

        def read(data: Any) -> Dataset:
            if isinstance(data, list) and data and not isinstance(data[0], list | dict):
                parts = {f"table {number}": read(each) for number, each in enumerate(data, 1)}
                return union(parts, context.limits, exact=True)
            if isinstance(data, Table):
                return Dataset.holding(data)
            with opener(data) as source:
                dataset = read_dataset(source, context, stack.enter_context(temporary_storage()))
            for note in dataset.profile.notes:  # The service shows these with the dataset.
                warnings.warn(note, stacklevel=3)
            return dataset

        second = read(validation["dataset"]) if has_second and validation else None
        return training.train(read(table), parsed, progress, second, context.limits)


def _as_json(value: Any) -> Any:
    """As JSON would carry it: lists for tuples and arrays, plain scalars, and text for keys."""
    if isinstance(value, Mapping):
        return {cell_text(_as_json(key)): _as_json(each) for key, each in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    return [*map(_as_json, value)] if isinstance(value, list | tuple | set) else value
