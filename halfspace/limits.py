"""How much a file, a model or a job may ask for."""

import os
from dataclasses import dataclass, field, fields
from typing import Self

from halfspace import machine
from halfspace.errors import LimitError, past_limit

_UNPACKED_SETTING = "HALFSPACE_MAX_UNPACKED_BYTES"
# Solvers hold a few dozen vectors as long as the weights.
_BYTES_PER_FEATURE = 256
_FEATURE_BYTES = 4 << 30  # where no limit is set on the unpacked size
_LEAST_FILE_BYTES = 1_400_000  # A smaller file may expand as far as one of this size.


def _half_of_memory() -> int:
    return machine.memory() // 2


@dataclass(frozen=True)
class Limits:
    """Each field is the setting of the same name after `HALFSPACE_MAX_`."""

    unpacked_bytes: int | None = None
    expansion: int = 200
    columns: int = 10_000
    classes: int = 1000
    json_depth: int = 32
    job_memory_bytes: int = field(default_factory=_half_of_memory)

    @classmethod
    def from_environment(cls) -> Self:
        given = {f.name: os.environ.get(f"HALFSPACE_MAX_{f.name.upper()}") for f in fields(cls)}
        return cls(**{name: int(value) for name, value in given.items() if value})

    def check_classes(self, count: int, holder: str) -> None:
        if count > self.classes:
            what = f"{holder} has {count:,} classes"
            raise past_limit("too_many_classes", what, self.classes, "HALFSPACE_MAX_CLASSES")

    def check_unpacked(self, size: int) -> None:
        if self.unpacked_bytes and size > self.unpacked_bytes:
            what = f"The table takes at least {size:,} bytes once unpacked"
            raise past_limit("too_large_unpacked", what, self.unpacked_bytes, _UNPACKED_SETTING)

    def check_expansion(self, size: int, file_bytes: int) -> None:
        if size > self.expansion * max(file_bytes, _LEAST_FILE_BYTES):
            raise LimitError(
                "too_large_unpacked",
                f"This file of {file_bytes:,} bytes holds a table of at least {size:,}, which is "
                f"over {self.expansion:,} times as much (HALFSPACE_MAX_EXPANSION). If it is mostly "
                "empty, remove stray cells far from the rest, or save it as LIBSVM. If it is "
                "packed or repeats long texts, save it as plain CSV.",
            )

    def check_columns(self, count: int) -> None:
        if count > self.columns:
            what = f"The table has {count:,} columns"
            raise past_limit("too_many_columns", what, self.columns, "HALFSPACE_MAX_COLUMNS")

    def check_shape(self, rows: int, columns: int) -> None:
        self.check_columns(columns)
        self.check_unpacked(rows * columns * 8)

    def check_features(self, count: int, cause: str) -> None:
        most = (self.unpacked_bytes or _FEATURE_BYTES) // _BYTES_PER_FEATURE
        if count > most:
            setting = f"{_UNPACKED_SETTING} at {_BYTES_PER_FEATURE} bytes a feature"
            raise past_limit("too_many_features", f"{cause} {count:,} features", most, setting)
