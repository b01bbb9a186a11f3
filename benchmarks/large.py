"""Files of up to 10 GB from upload to prediction, and a streamed fit against one in memory.

It needs 35 GB of disk.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import data
from benchmarks.measuring import duration, heading, memory_peak, row, timed
from benchmarks.pipeline import upload
from tests.harness import Service

GIGABYTES = (2.5, 5, 10)
BUDGET = 2 << 30  # The default on a machine of 3.4 GiB.
_CHUNK_ROWS = 250_000


def customers(seed: int) -> pl.DataFrame:
    """The orders' columns, and twenty measurements that bear on the label."""
    orders = data.orders(_CHUNK_ROWS, seed)
    rng = np.random.default_rng(seed)
    shift = (orders["y"] == "yes").to_numpy()[:, None] * np.linspace(0, 0.4, 20)
    return orders.hstack(pl.DataFrame((rng.standard_normal(shift.shape) + shift).round(4)))


def grow(file: Path, size: float, make: Callable[[int], pl.DataFrame], seeds: list[int]) -> None:
    with file.open("ab") as stream:
        while stream.tell() < size:
            seeds.append(len(seeds))
            make(seeds[-1]).write_csv(
                stream, include_header=len(seeds) == 1, datetime_format="%Y-%m-%d %H:%M:%S"
            )


def run(folder: Path) -> None:
    file, seeds = folder / "large.csv", list[int]()
    first = customers(0).with_columns(pl.col("created").cast(pl.String)).row(0, named=True)
    heading(
        "CSV", "Rows", "Upload", "`auto`", "`logistic`", "Each GB, with `logistic`", "Peak memory"
    )
    for size in GIGABYTES:
        grow(file, size * 1e9, customers, seeds)
        with Service(folder / "sized", memory_bytes=BUDGET) as service:
            service.api.timeout = None
            with memory_peak(service.family) as peak:
                sending, dataset = timed(partial(upload, service, file), 0)
                times = []
                for solver in "auto", "logistic":
                    seconds, job = timed(partial(service.api.run, dataset, solver=solver), 0)
                    service.api.predict(job["model"], [first])
                    times.append(seconds)
            rows, gigabytes = len(seeds) * _CHUNK_ROWS, file.stat().st_size / 1e9
            assert (job["training"]["rows"], job["training"]["stop"]) == (rows, "converged")
            shown = map(duration, (sending, *times, (sending + seconds) / gigabytes))
            row(f"{gigabytes:.1f} GB", f"{rows:,}", *shown, f"{peak[0] / 2**30:.2f} GiB")
            service.api.delete(f"/datasets/{dataset}")
    file.unlink()
    agreement(folder)


def agreement(folder: Path) -> None:
    grow(file := folder / "small.csv", 4e8, customers, seeds := [])
    solvers, models = ("logistic", "svm", "least_squares"), {}
    for way, settings in ("held", {}), ("streamed", {"max_job_memory_bytes": 400 << 20}):
        with Service(folder / way, **settings) as service:
            dataset = upload(service, file)
            for name in solvers:
                train = partial(service.api.train, dataset, solver=name, validation=None)
                models[way, name] = _, model = timed(train, 0)
                assert any("streamed" in note for note in model["notes"]) == (way == "streamed")
    heading(f"{len(seeds) * _CHUNK_ROWS:,} rows", "In memory", "Streamed", "Criteria differ by")
    for name in solvers:
        times, found = zip(models["held", name], models["streamed", name], strict=True)
        held, streamed = (model["training"]["criterion"] for model in found)
        row(name, *map(duration, times), f"{abs(streamed / held - 1):.0e}")
