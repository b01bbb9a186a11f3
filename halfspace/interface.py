"""`halfspace.train` as Python callers use it: on frames and paths, with fields as keywords."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from halfspace.keywords import as_json, job_fields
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
    given = job_fields(spec, fields)
    options = parse(ReadOptions, as_json(given.pop("read", {})))
    context = ReadContext(options, Limits.from_environment())
    validation = given.get("validation")
    has_second = isinstance(validation, Mapping) and "dataset" in validation
    if has_second:
        given["validation"] = {**given["validation"], "dataset": "-"}
    parsed = parse(TrainingSpec, as_json(given))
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
