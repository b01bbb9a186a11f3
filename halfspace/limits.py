"""How much a file, a model or a job may ask for."""

import os
from dataclasses import dataclass, field, fields
from typing import Self

from halfspace import machine
from halfspace.errors import past_limit

UNPACKED_SETTING = "HALFSPACE_MAX_UNPACKED_BYTES"
# Solvers hold a few dozen vectors as long as the weights.
_BYTES_PER_FEATURE = 256


def half_of_memory() -> int:
    return machine.memory() // 2


@dataclass(frozen=True)
class Limits:
    """Each field is the setting of the same name after `HALFSPACE_MAX_`."""

    unpacked_bytes: int = 4 * 1024**3
    columns: int = 10_000
    classes: int = 1000
    json_depth: int = 32
    job_memory_bytes: int = field(default_factory=half_of_memory)

    @classmethod
    def from_environment(cls) -> Self:
        given = {f.name: os.environ.get(f"HALFSPACE_MAX_{f.name.upper()}") for f in fields(cls)}
        return cls(**{name: int(value) for name, value in given.items() if value})

    def check_classes(self, count: int, holder: str) -> None:
        if count > self.classes:
            what = f"{holder} has {count:,} classes"
            raise past_limit("too_many_classes", what, self.classes, "HALFSPACE_MAX_CLASSES")

    def check_unpacked(self, size: int) -> None:
        if size > self.unpacked_bytes:
            what = f"The table takes at least {size:,} bytes once unpacked"
            raise past_limit("too_large_unpacked", what, self.unpacked_bytes, UNPACKED_SETTING)

    def check_columns(self, count: int) -> None:
        if count > self.columns:
            what = f"The table has {count:,} columns"
            raise past_limit("too_many_columns", what, self.columns, "HALFSPACE_MAX_COLUMNS")

    def check_shape(self, rows: int, columns: int) -> None:
        self.check_columns(columns)
        self.check_unpacked(rows * columns * 8)

    def check_features(self, count: int, cause: str) -> None:
        most = self.unpacked_bytes // _BYTES_PER_FEATURE
        if count > most:
            setting = f"{UNPACKED_SETTING} at {_BYTES_PER_FEATURE} bytes a feature"
            raise past_limit("too_many_features", f"{cause} {count:,} features", most, setting)
