"""Arrow extension types as plain columns. pandas' own are spelt as pandas writes them in CSV."""

import json
from collections.abc import Callable

import polars as pl

_WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
# In microseconds, by pandas' names for a frequency before and since version 2.2.
_FIXED_PERIODS = {
    **{"D": 86_400_000_000, "h": 3_600_000_000, "min": 60_000_000, "s": 1_000_000},
    **{"H": 3_600_000_000, "T": 60_000_000, "S": 1_000_000, "ms": 1000, "L": 1000, "us": 1, "U": 1},
}

Plain = tuple[pl.Expr, pl.DataType]


def plain_column(cells: pl.Expr, dtype: pl.BaseExtension) -> Plain | None:
    """None if it cannot be read."""
    stored, storage = cells.ext.storage(), dtype.ext_storage()
    if convert := _PANDAS.get(dtype.ext_name()):
        return convert(stored, json.loads(dtype.ext_metadata() or "{}"))
    if dtype.ext_name() == "arrow.bool8":
        return stored != 0, pl.Boolean()
    return stored, storage() if isinstance(storage, type) else storage


def _period(count: pl.Expr, metadata: dict[str, str]) -> Plain | None:
    """`count` is of periods since the one that holds 1970-01-01, whatever a multiple such as 2D."""
    unit, _, anchor = metadata.get("freq", "").lstrip("0123456789").partition("-")
    if unit == "D":
        return count.cast(pl.Date), pl.Date()
    if unit in _FIXED_PERIODS:
        return (count * _FIXED_PERIODS[unit]).cast(pl.Datetime("us")), pl.Datetime("us")
    if unit in ("Y", "A"):
        return 1970 + count, pl.Int64()
    if unit == "M":
        month = (count % 12 + 1).cast(pl.String).str.zfill(2)
        return pl.format("{}-{}", 1970 + count // 12, month), pl.String()
    if unit == "Q":
        return pl.format("{}Q{}", 1970 + count // 4, count % 4 + 1), pl.String()
    if unit == "W" and anchor in _WEEKDAYS:
        last = 7 * count - 4 + (_WEEKDAYS.index(anchor) + 1) % 7
        return pl.format("{}/{}", (last - 6).cast(pl.Date), last.cast(pl.Date)), pl.String()
    return None


def _interval(ends: pl.Expr, metadata: dict[str, str]) -> Plain:
    opening = "[" if metadata.get("closed") in ("left", "both") else "("
    closing = "]" if metadata.get("closed") in ("right", "both") else ")"
    if metadata.get("subtype", "").startswith("timedelta"):
        ends = ends.struct.with_fields(pl.field(["left", "right"]).dt.total_microseconds() / 1e6)
    return pl.format(f"{opening}{{}}, {{}}{closing}", ends.struct[0], ends.struct[1]), pl.String()


_PANDAS: dict[str, Callable[[pl.Expr, dict[str, str]], Plain | None]] = {
    "pandas.period": _period,
    "pandas.interval": _interval,
}
