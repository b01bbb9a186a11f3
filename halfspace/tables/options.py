"""What a user may say about a file, and how much an operator lets a file ask for."""

from dataclasses import dataclass, field, fields

from halfspace.errors import HalfspaceError, listing, past_limit, quote

FORMATS = ("csv", "json", "jsonl", "parquet", "xlsx", "arff", "libsvm")
UNPACKED_SETTING = "HALFSPACE_MAX_UNPACKED_BYTES"
# Solvers hold a few dozen vectors as long as the weights.
_BYTES_PER_FEATURE = 256


@dataclass(frozen=True)
class ReadOptions:
    """Each option overrides what would be worked out from the file."""

    format: str | None = field(
        default=None,
        metadata={"help": "The file's format; csv is any delimited text.", "choices": FORMATS},
    )
    header: bool | None = field(
        default=None, metadata={"help": "Whether the table's first row names the columns."}
    )
    delimiter: str | None = field(
        default=None,
        metadata={
            "help": "What separates cells: one character, or comma, semicolon, tab, bar or "
            "whitespace."
        },
    )
    decimal: str | None = field(
        default=None, metadata={"help": "The decimal mark.", "choices": (".", ",")}
    )
    encoding: str | None = field(
        default=None,
        metadata={"help": "The text's encoding, such as cp1252. A byte-order mark overrides it."},
    )
    sheet: str | None = field(
        default=None, metadata={"help": "A workbook's sheet, by name or by number from 1."}
    )
    dates: str | None = field(
        default=None,
        metadata={
            "help": "Whether 01/02/2024 has the day (dmy) or the month (mdy) first.",
            "choices": ("dmy", "mdy"),
        },
    )

    def check(self) -> None:
        for option in fields(self):
            value, choices = getattr(self, option.name), option.metadata.get("choices")
            if value is not None and choices and value not in choices:
                raise HalfspaceError(
                    "bad_option",
                    f"?{option.name}= cannot be {quote(value)}. Use one of {listing(choices)}.",
                )


@dataclass(frozen=True)
class Limits:
    unpacked_bytes: int = 4 * 1024**3
    columns: int = 10_000
    classes: int = 1000
    json_depth: int = 32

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
