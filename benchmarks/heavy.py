"""Small requests that would cost gigabytes: their time and memory, and /predict meanwhile."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.load import steady
from benchmarks.measuring import duration, heading, memory_peak, row, timed
from tests.harness import IRIS, Service
from tests.swelling import SWELLING

_ONE_ROW = b'{"model": "iris", "rows": [[5.1, 3.5, 1.4, 0.2]]}'


def run(folder: Path) -> None:
    with Service(folder) as service:
        api = service.api
        api.train(api.upload(IRIS), "species", name="iris", solver="logistic")

        def curl(path: str, content: bytes | None = None, count: int = 1) -> Callable[[], str]:
            """In processes of their own, so that the callers who are timed do not wait for them."""
            command = ["curl", "-so", "/dev/null", "-w", "%{http_code}", service.url + path]
            if content is not None:
                (file := folder / str(hash(content))).write_bytes(content)
                command += ["--data-binary", f"@{file}"]

            def call() -> str:
                calls = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(count)]
                return b" ".join({each.communicate()[0] for each in calls}).decode()

            return call

        def wide_model() -> str:
            rows = "".join(f"{n % 2} {n % 2 + 1}:1 {4_000_000 - n}:1\n" for n in range(40))
            return curl(f"/models/{api.run(api.upload(rows), None)['model']}")()

        flower = dict(zip(IRIS.read_text().split(",")[:4], (5, 3, 1, 1), strict=True))
        extra_keys = "".join(json.dumps(flower | {f"k{n}": 1}) + "\n" for n in range(50_000))
        many = {"model": "iris", "include": ["contributions"], "rows": [[5, 3, 1, 1]] * 480_000}
        explained = json.dumps(many, separators=(",", ":")).encode()
        sparse_keys = "".join(f'{{"k{n % 5000}": 1, "y": {n % 2}}}\n' for n in range(6000))
        sparse_arff = b"".join(b"@attribute a%d real\n" % n for n in range(4000)) + b"@data\n"
        cases = {
            f"Upload: {kind}": curl("/datasets", make()) for kind, make in SWELLING.items()
        } | {
            "Upload: keys, just within the limit": curl("/datasets", sparse_keys.encode()),
            "Upload: ARFF, just within the limit": curl(
                "/datasets", sparse_arff + b"{7 1}\n" * 4000
            ),
            "Upload, train and show a model of 4,000,000 weights": wide_model,
            "/predict: 50,000 rows, each with a key of its own": curl(
                "/predict?model=iris", extra_keys.encode()
            ),
            "/predict: 480,000 rows with contributions": curl("/predict", explained),
            "Six of those at once": curl("/predict", explained, 6),
        }
        heading("Request", "Status", "Time", "Memory added", "p99 of one row meanwhile")
        for title, call in cases.items():
            with memory_peak(service.family) as before:
                pass
            with memory_peak(service.family) as peak, steady(service.port, _ONE_ROW, 200) as waits:
                seconds, status = timed(call, 0)
            added = f"{max(peak[0] - before[0], 0) / 2**20:.0f} MiB"
            row(title, status, duration(seconds), added, duration(np.quantile(waits, 0.99)))
