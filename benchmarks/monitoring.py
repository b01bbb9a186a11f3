"""What counting for drift costs /predict, and the time and memory of an evaluation."""

import json
import statistics
from functools import partial
from pathlib import Path

import httpx

from benchmarks import data
from benchmarks.large import customers, grow
from benchmarks.load import Call, flat_out
from benchmarks.measuring import CORES, duration, heading, memory_peak, pinned, row, timed
from benchmarks.pipeline import upload
from benchmarks.serving import binary_call
from tests.harness import Service, expect

_ROUNDS = 9


def twins(service: Service, content: bytes) -> tuple[str, str]:
    """A model, and a copy that is not watched since it has no reference."""
    model = service.api.train(service.api.upload(content), solver="logistic")["id"]
    export = service.api.read(f"/models/{model}/export")
    del export["reference"]
    return model, expect(201, service.api.post("/models", json=export))["id"]


def counting(folder: Path) -> None:
    (X, y), mixed = data.dense(5000, 30), data.customers(5000)
    with pinned(CORES[0]), Service(folder / "counting") as service:
        numeric, named = twins(service, data.csv(X, y)), twins(service, mixed.write_csv().encode())

        def as_json(rows: object, model: str) -> Call:
            return Call(
                f"{service.url}/predict", json.dumps({"model": model, "rows": rows}).encode()
            )

        heading("Request", "Watched, requests/s", "Not watched", "Cost")
        for title, models, call in (
            ("One row of 30 numbers", numeric, partial(as_json, X[:1].round(4).tolist())),
            ("One named row", named, partial(as_json, mixed.drop("y")[:1].to_dicts())),
            ("1,000 rows as JSON", numeric, partial(as_json, X[:1000].round(4).tolist())),
            ("1,000 rows as a binary tensor", numeric, partial(binary_call, service.url, X[:1000])),
        ):
            rounds = [[flat_out(call(m), folder, 2)[0] for m in models] for _ in range(_ROUNDS)]
            rates = (f"{statistics.median(each):,.0f}" for each in zip(*rounds, strict=True))
            row(title, *rates, f"{1 - statistics.median(a / b for a, b in rounds):.1%}")


def evaluating(folder: Path) -> None:
    file, seeds = folder / "outcomes.csv", list[int]()
    with Service(folder / "evaluating") as service:
        service.api.timeout = None
        grow(file, 1, customers, seeds)
        url = f"{service.url}/models/{service.api.run(upload(service, file))['model']}/evaluate"
        heading(
            "Rows evaluated", "CSV", "As a dataset", "As a file", "Memory added", "Columns drifted"
        )
        for size in 2e8, 1e9:
            grow(file, size, customers, seeds)
            named, sent = {"dataset": upload(service, file)}, {"file": file.open("rb")}
            with memory_peak(service.family) as before:
                pass
            with memory_peak(service.family) as peak, sent["file"]:
                stored, reply = timed(partial(httpx.post, url, json=named, timeout=None), 0)
                given, other = timed(partial(httpx.post, url, files=sent, timeout=None), 0)
            found = expect(200, reply)
            assert found["confusion"] == expect(200, other)["confusion"]
            times, added = map(duration, (stored, given)), (peak[0] - before[0]) / 2**20
            drifted = sum(each["drifted"] for each in found["drift"]["columns"])
            size = file.stat().st_size
            row(f"{found['rows']:,}", f"{size / 1e6:,.0f} MB", *times, f"{added:.0f} MiB", drifted)


def run(folder: Path) -> None:
    counting(folder)
    evaluating(folder)
