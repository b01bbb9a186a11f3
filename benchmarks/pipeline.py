"""Large files from first byte to first prediction, with memory and the effect on /predict."""

import json
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import dump_svmlight_file

from benchmarks import data
from benchmarks.load import steady
from benchmarks.measuring import PEERS, ROOT, duration, heading, peak_bytes, row, timed
from tests.harness import IRIS, Service

_ROUNDS = 5


def upload(service: Service, file: Path) -> str:
    command = ["curl", "-sS", "--fail-with-body", "-F", f"file=@{file}", f"{service.url}/datasets"]
    return str(json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["id"])


def peak(service: Service, part: str) -> int:
    """Of the busiest child, with the processes that it has started."""
    families = ([child, *child.children(recursive=True)] for child in service.children(part))
    return max(sum(peak_bytes(process.pid) for process in family) for family in families)


def first_prediction(folder: Path, file: Path, first_row: Any) -> dict[str, float]:
    with Service(folder) as service:
        started = time.perf_counter()
        dataset = upload(service, file)
        uploaded = time.perf_counter()
        job = service.api.run(dataset, solver="logistic", validation=None)
        answer = service.api.predict(job["model"], [first_row])
        done = time.perf_counter()
        # In turns, since a worker's first job of either kind also pays for fresh memory.
        train = partial(service.api.run, dataset, solver="logistic")
        pairs = [[timed(partial(train, validation=v), 0)[0] for v in (None, "auto")] for _ in "123"]
        return {
            "total": done - started,
            "upload": uploaded - started,
            "job": done - uploaded,
            "again": statistics.median(plain for plain, _ in pairs),
            "validated": statistics.median(validated for _, validated in pairs),
            "auto": timed(lambda: service.api.run(dataset), 0)[0],
            "api": peak(service, "api"),
            "worker": peak(service, "worker"),
            "probability": answer["probabilities"][0][1],
        }


def dense(folder: Path) -> None:
    X, y = data.dense(1_000_000, 50)
    file = folder / "large.csv"
    data.frame(X, y).write_csv(file, float_precision=4)
    command = [PEERS / "python", ROOT / "benchmarks" / "peers" / "script.py", file]
    rounds = []
    for turn in range(_ROUNDS):
        seconds, output = timed(lambda: subprocess.check_output(command), 0)
        rounds.append(
            first_prediction(folder / str(turn), file, X[0].round(4).tolist()) | {"script": seconds}
        )
        assert abs(float(output) - rounds[-1]["probability"]) < 0.01
    got = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    size = file.stat().st_size
    heading(f"1,000,000 x 50 CSV, {size / 1e6:.0f} MB", "Result", "")
    row("pandas and scikit-learn script", duration(got["script"]), "")
    row(
        "Halfspace, logistic, stored durably",
        duration(got["total"]),
        f"{got['script'] / got['total']:.2f}x faster",
    )
    row("of which the upload", duration(got["upload"]), "")
    row("of which the job", duration(got["job"]), "")
    row("The job again", duration(got["again"]), "")
    row(
        "The job with default validation",
        duration(got["validated"]),
        f"{got['validated'] / got['again']:.2f}x that",
    )
    row("The job with `auto`", duration(got["auto"]), "")
    row(
        "Peak memory of the API", f"{got['api'] / 1e6:.0f} MB", f"{got['api'] / size:.2f}x the file"
    )
    row(
        "Peak memory of the worker",
        f"{got['worker'] / 1e6:.0f} MB",
        f"{got['worker'] / X.nbytes:.2f}x the matrix",
    )

    with Service(folder / "busy") as service:
        service.api.train(service.api.upload(IRIS), "species", name="iris")
        body = b'{"model": "iris", "rows": [[5.1, 3.5, 1.4, 0.2]]}'
        with steady(service.port, body, 200) as reading:
            datasets = [upload(service, file) for _ in range(2)]
        with steady(service.port, body, 200) as training:
            for dataset in datasets:
                service.api.run(dataset)
        for what, latencies in (("the file is read", reading), ("it trains", training)):
            row(
                f"p99 of /predict at 200/s while {what}", duration(np.quantile(latencies, 0.99)), ""
            )


def sparse(folder: Path) -> None:
    file = folder / "large.svm"
    X, y = data.sparse(200_000, 1_000_000)
    X.data = X.data.round(4)
    dump_svmlight_file(X, y, str(file), zero_based=False)
    heading(
        f"200,000 x 1,000,000 LIBSVM, {file.stat().st_size / 1e6:.0f} MB",
        "Time",
        "Peak memory so far",
        "Stop",
    )
    with Service(folder / "sparse") as service:
        seconds, dataset = timed(lambda: upload(service, file), 0)
        row("upload", duration(seconds), f"{peak(service, 'api') / 1e6:.0f} MB", "")
        for solver in ("perceptron", "relaxation", "least_squares", "svm", "logistic"):
            seconds, job = timed(lambda: service.api.run(dataset, None, solver=solver), 0)  # noqa: B023
            service.api.predict(job["model"], [{"17": 1.0}])
            memory = f"{peak(service, 'worker') / 1e6:.0f} MB"
            row(
                f"{solver}, with default validation",
                duration(seconds),
                memory,
                job["training"]["stop"],
            )


def run(folder: Path) -> None:
    dense(folder)
    sparse(folder)
