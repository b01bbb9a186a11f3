"""Everything else through the HTTP API, at one size and at ten times it. No peer is involved."""

import gzip
import io
import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.datasets import dump_svmlight_file

from benchmarks import data
from benchmarks.measuring import duration, heading, row, timed
from solvers.catalog import SOLVERS
from tests.harness import IRIS, Client, Service

SIZES = (10_000, 100_000)
COLUMNS = 20


def files(rows: int) -> dict[str, bytes]:
    X, y = data.dense(rows, COLUMNS)
    frame = data.frame(X.round(4), y)

    def written(write: Callable[[io.BytesIO], Any]) -> bytes:
        write(buffer := io.BytesIO())
        return buffer.getvalue()

    csv = written(frame.write_csv)
    attributes = "".join(f"@attribute {name} numeric\n" for name in frame.columns)
    return {
        "CSV": csv,
        "gzipped CSV": gzip.compress(csv, 1),
        "CSV with decimal commas": csv.replace(b",", b";").replace(b".", b","),
        "space-separated text": csv.replace(b",", b"  "),
        "CSV with categories": written(data.customers(rows).write_csv),
        "JSON": written(frame.write_json),
        "JSON Lines": written(frame.write_ndjson),
        "Parquet": written(frame.write_parquet),
        "xlsx": written(frame.write_excel),
        "ARFF": f"@relation r\n{attributes}@data\n".encode() + csv.partition(b"\n")[2],
        "LIBSVM": written(partial(dump_svmlight_file, X.round(4), y)),
    }


def both(title: str, work: Callable[[Any], Any], inputs: list[Any]) -> None:
    small, large = (timed(partial(work, each), most=3)[0] for each in inputs)
    row(title, duration(small), duration(large), f"{large / small:.1f}x")


def by_size(api: Client) -> None:
    samples = [files(rows) for rows in SIZES]
    heading(f"{COLUMNS} columns", *(f"{rows:,} rows" for rows in SIZES), "Growth")
    for kind in samples[0]:
        both(f"Upload {kind}", api.upload, [each[kind] for each in samples])
    datasets = [api.upload(each["CSV"]) for each in samples]
    for name, method in SOLVERS.items():
        for update, step in method.combinations or [(None, None)]:
            spec = {"name": name, "update": update, "step": step}
            title = f"{name}, {update}, {step}" if update else name
            both(f"Job: {title}", partial(api.run, solver=spec, validation=None), datasets)
    both(
        "Job: logistic at degree 2",
        partial(api.train, solver="logistic", features={"degree": 2}),
        datasets,
    )
    both("Job: auto", api.train, datasets)
    model = api.train(datasets[0], solver="logistic")["id"]
    for accept in ("application/json", "text/csv"):
        post = partial(api.post, f"/predict?model={model}", headers={"Accept": accept})
        both(
            f"Predict a CSV file, as {accept}",
            lambda file: post(content=file).raise_for_status(),  # noqa: B023
            [each["CSV"] for each in samples],
        )


def by_count(api: Client) -> None:
    heading("Work", "Time")
    wide = data.csv(*data.dense(500, 5000))
    seconds, dataset = timed(lambda: api.upload(wide), most=3)
    row("Upload 500 rows of 5,000 columns", duration(seconds))
    row("Job: auto on them", duration(timed(lambda: api.train(dataset), most=3)[0]))
    dataset = api.upload(IRIS)
    submit = partial(api.submit, dataset, "species", solver="logistic")
    seconds, models = timed(
        lambda: [api.finish(j)["model"] for j in [submit() for _ in range(1000)]], 0
    )
    row("1,000 jobs on iris", duration(seconds))
    for path in ("/jobs?limit=1000", "/models?limit=1000", "/"):
        row(f"GET {path}", duration(timed(lambda: api.get(path).raise_for_status())[0]))  # noqa: B023
    for title, refs in (
        ("1,000 models in turn, first use", models),
        ("1,000 models in turn, cached", models),
        ("one model", itertools.repeat(models[0], 1000)),
    ):
        seconds = timed(lambda: [api.predict(ref, [[1, 2, 3, 4]]) for ref in refs], 0)[0]  # noqa: B023
        row(f"A prediction, client included: {title}", duration(seconds / 1000))
    for path in (
        "plots/regions.png",
        "plots/convergence.svg",
        "plots/path.png",
        "export?format=onnx",
    ):
        get = partial(api.get, f"/models/{models[0]}/{path}")
        row(f"GET {path}", duration(timed(lambda: get().raise_for_status(), 3, 5)[0]))  # noqa: B023


def run(folder: Path) -> None:
    with Service(folder) as service:
        by_size(service.api)
        by_count(service.api)
