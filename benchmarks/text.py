"""Text against a tuned tf-idf pipeline: accuracy, training and serving, then a million texts.

It takes the sets in TABLES that have one column beside `target`, or else a generated one.
"""

import json
import os
import statistics
import subprocess
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks import data
from benchmarks.accuracy import LABEL, is_text, ours, pairs_in, ratios, write_split
from benchmarks.load import Call
from benchmarks.measuring import (
    CORES,
    PEERS,
    ROOT,
    duration,
    heading,
    memory_peak,
    pinned,
    row,
    timed,
)
from benchmarks.pipeline import upload
from benchmarks.serving import compare, start_uvicorn
from tests.harness import Service

_SIZES = (250_000, 500_000, 1_000_000)
_PEER = PEERS / "python", ROOT / "benchmarks" / "peers" / "tfidf.py"


def sets(service: Service, source: Path, folder: Path) -> None:
    """A manifest.json in the folder may hold the reference, as tables.NAME.tfidf_tuned."""
    heading("Set", "Log loss", "Ratio", "Error", "Ratio", "Time", "The pipeline's", "Ratio")
    results, served = [], []
    for name, train, test, given in pairs_in(source):
        if not is_text(train):
            continue
        (own := folder / name).mkdir()
        found = ours(service, train, test)
        theirs = json.loads(subprocess.check_output([*_PEER, train, test], cwd=own))
        loss, error = ratios(found, given.get("tfidf_tuned", theirs))
        results.append((loss, error, speed := theirs["seconds"] / found["seconds"]))
        quality = f"{found['log_loss']:.4f}", f"{loss:.3f}", f"{found['error']:.2%}", f"{error:.3f}"
        times = duration(found["seconds"]), duration(theirs["seconds"])
        row(name, *quality, *times, f"{speed:.1f}x")
        served.append((name, found["model"], test))
    loss, error, speed = map(statistics.geometric_mean, zip(*results, strict=True))
    row("Geometric mean", "", f"{loss:.3f}", "", f"{error:.3f}", "", "", f"{speed:.1f}x")
    heading("One text of median length", "Server", "Requests/s", "p99", "Halfspace is faster by")
    for name, model, test in served:
        texts = sorted(pl.read_csv(test, infer_schema=False).drop(LABEL).to_series(), key=len)
        body = json.dumps({"model": model, "rows": [texts[len(texts) // 2]]}).encode()
        with ExitStack() as stack:
            urls = service.url, start_uvicorn(stack, "text_app", folder / name)
            calls = (Call(f"{url}/predict", body) for url in urls)
            compare(name, dict(zip(("Halfspace", "FastAPI"), calls, strict=True)), folder, False)


def millions(folder: Path) -> None:
    heading("Texts", "Upload", "`auto`", "Each million", "Peak memory", "Accuracy")
    for size in _SIZES:
        data.texts(size).write_csv(file := folder / "texts.csv")
        with Service(folder / str(size)) as service, memory_peak(service.family) as peak:
            service.api.timeout = None
            sending, dataset = timed(partial(upload, service, file), 0)
            seconds, job = timed(partial(service.api.run, dataset), 0)
        assert job["training"]["rows"] == size
        times = map(duration, (sending, seconds, (sending + seconds) * 1e6 / size))
        accuracy = job["validation"]["accuracy"]
        row(f"{size:,}", *times, f"{peak[0] / 2**30:.2f} GiB", f"{accuracy:.1%}")


def run(folder: Path) -> None:
    if not (source := os.environ.get("TABLES")):
        write_split(data.texts(10_000), folder / "generated", 3000)
    with pinned(CORES[0]), Service(folder) as service:
        sets(service, Path(source or folder).resolve(), folder)
    millions(folder)
