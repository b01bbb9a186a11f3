"""Uploads of a mixed table, against polars reading the same bytes and writing them as Parquet."""

import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks import data
from benchmarks.measuring import duration, heading, row, timed
from benchmarks.pipeline import upload
from tests.harness import Service

ROWS, SHEET_ROWS, ROUNDS = 1_000_000, 200_000, 5
_ISO = "%Y-%m-%d %H:%M:%S"


def _dressed(frame: pl.DataFrame, path: Path) -> None:
    dollars = "$" + pl.col("amount").cast(pl.Decimal(12, 2)).cast(pl.String)
    grouped = dollars.str.replace(r"(\d)(\d{3}\.)", "$1,$2")
    frame.with_columns(grouped.alias("amount")).write_csv(
        path, datetime_format="%-m/%-d/%Y %-I:%M %p"
    )


# How each is written, and how polars reads it. polars leaves the dates of text files as text.
FILES: dict[str, tuple[Callable[..., Any], Callable[..., pl.DataFrame]]] = {
    "CSV": (partial(pl.DataFrame.write_csv, datetime_format=_ISO), pl.read_csv),
    "CSV, decimal commas and 31.01.2024": (
        partial(
            pl.DataFrame.write_csv,
            separator=";",
            decimal_comma=True,
            datetime_format="%d.%m.%Y %H:%M",
        ),
        partial(pl.read_csv, separator=";", decimal_comma=True),
    ),
    "CSV, $1,234.50 and 1/31/2024 5:30 PM": (_dressed, pl.read_csv),
    "JSON Lines": (pl.DataFrame.write_ndjson, pl.read_ndjson),
    "Parquet": (pl.DataFrame.write_parquet, pl.read_parquet),
    "xlsx": (lambda frame, path: frame.head(SHEET_ROWS).write_excel(path), pl.read_excel),
}


def run(folder: Path) -> None:
    frame = data.orders(ROWS)
    heading("File", "Rows", "Size", "Upload", "polars", "Ratio")
    with Service(folder) as service:
        for title, (write, read) in FILES.items():
            write(frame, file := folder / ("table.xlsx" if title == "xlsx" else "table"))
            ours, theirs = [], []
            for _ in range(ROUNDS):
                theirs.append(timed(lambda: read(file).write_parquet(folder / "copy"), 0)[0])  # noqa: B023
                seconds, dataset = timed(partial(upload, service, file), 0)
                ours.append(seconds)
            found = service.api.read(f"/datasets/{dataset}")
            types = [column["type"] for column in found["columns"]]
            assert types == ["number", "date", "category", "number", "category", "category"], found
            mine, peer = statistics.median(ours), statistics.median(theirs)
            size = f"{file.stat().st_size / 1e6:.0f} MB"
            row(
                title,
                f"{found['rows']:,}",
                size,
                duration(mine),
                duration(peer),
                f"{mine / peer:.1f}x",
            )
