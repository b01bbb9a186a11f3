"""From what a Python caller gives `train` to tables and a spec."""

import warnings
from collections.abc import Mapping
from typing import Any

import msgspec
import orjson

from halfspace.errors import HalfspaceError
from halfspace.limits import Limits
from halfspace.schemas import parse
from halfspace.tables.options import ReadOptions
from halfspace.tables.python_data import opener
from halfspace.tables.reading import read_table
from halfspace.tables.table import Table
from halfspace.training.spec import TrainingSpec


def read_arguments(
    data: Any, spec: TrainingSpec | Mapping[str, Any] | None, fields: dict[str, Any], limits: Limits
) -> tuple[Table, TrainingSpec, Table | None]:
    """The table, the spec, and the validation dataset, which is a frame or a path here."""
    given = {
        **(msgspec.to_builtins(spec) if isinstance(spec, TrainingSpec) else spec or {}),
        **fields,
    }
    options, second = parse(ReadOptions, given.pop("read", {})), None
    if isinstance(validation := given.get("validation"), Mapping) and "dataset" in validation:
        second, given["validation"] = validation["dataset"], {**validation, "dataset": "given"}
    try:
        # As JSON would carry them: tuples become lists, numpy's scalars plain, and keys text.
        given = orjson.loads(orjson.dumps(given, _plain, orjson.OPT_NON_STR_KEYS))
    except orjson.JSONEncodeError as error:
        raise HalfspaceError("invalid_request", f"A job's fields must be JSON: {error}.") from None
    parsed = parse(TrainingSpec, given)

    def read(data: Any) -> Table:
        if isinstance(data, Table):
            return data
        with opener(data) as source:
            table = read_table(source, options, limits)
        for note in table.profile.notes:  # The service shows these with the dataset.
            warnings.warn(note, stacklevel=4)
        return table

    return read(data), parsed, None if second is None else read(second)


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, set | frozenset) else value.tolist()
