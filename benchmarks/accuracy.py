"""The default model against gradient boosting, on one thread each.

TABLES names a folder of NAME.train.csv and NAME.test.csv files, gzipped or not, whose label is
`target`. Without it, scikit-learn's small tables and two generated ones are used.
"""

import json
import os
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl
from sklearn import datasets

from benchmarks import data
from benchmarks.measuring import CORES, PEERS, ROOT, duration, heading, pinned, row, timed
from benchmarks.pipeline import upload
from halfspace.tables.values.cells import cell_text
from tests.harness import IRIS, Service

LABEL = "target"
_FLOOR = 0.005  # added to both sides of a ratio, so that a near-zero figure cannot swing the mean


def peers(train: Path, test: Path, *names: str) -> dict[str, dict[str, float]]:
    command = [PEERS / "python", ROOT / "benchmarks" / "peers" / "boosting.py", train, test, *names]
    return dict(json.loads(subprocess.check_output(command).splitlines()[-1]))


def ours(service: Service, train: Path, test: Path) -> dict[str, Any]:
    """From the upload's first byte to the model, then scored through /predict."""

    def build() -> Any:
        request = {"dataset": upload(service, train), "label": LABEL}
        return httpx.post(f"{service.url}/jobs?wait=60", json=request, timeout=90).json()

    seconds, job = timed(build, budget=3, most=3)
    url = f"{service.url}/predict?model={job['model']}&echo={LABEL}"
    answer = httpx.post(url, content=test.read_bytes(), timeout=90).raise_for_status().json()
    places = {cell_text(name).casefold(): n for n, name in enumerate(answer["classes"])}
    y = [places[cell_text(cell).casefold()] for cell in answer["echo"][LABEL]]
    chances = np.array(answer["probabilities"])
    own, basis = chances[np.arange(len(y)), y], job["leaderboard"][0]["basis"]
    return {
        "log_loss": -np.log(own.clip(min=1e-15)).mean(),
        "error": np.mean(own < chances.max(axis=1)),
        "seconds": seconds,
        "model": job["model"],
        "basis": basis if basis == "linear" else ", ".join(basis),
    }


def write_split(table: pl.DataFrame, stem: Path, scored: int) -> tuple[Path, Path]:
    table = table.rename({"y": LABEL}).sample(fraction=1, shuffle=True, seed=0)
    files = stem.with_suffix(".train.csv"), stem.with_suffix(".test.csv")
    for part, file in zip((table[scored:], table[:scored]), files, strict=True):
        part.write_csv(file, float_precision=4)
    return files


def stand_ins(folder: Path) -> Path:
    tables = {"customers": data.customers(10_000), "bent": data.frame(*data.bent(10_000, 20))}
    for name in ("digits", "breast_cancer", "wine"):
        tables[name] = data.frame(*getattr(datasets, f"load_{name}")(return_X_y=True))
    for name, table in tables.items():
        write_split(table, folder / name, len(table) * 3 // 10)
    return folder


def pairs_in(source: Path) -> Iterator[tuple[str, Path, Path, dict[str, Any]]]:
    """Each table's name, its two files, and what any manifest.json says of it."""
    manifest = source / "manifest.json"
    given = json.loads(manifest.read_text())["tables"] if manifest.exists() else {}
    for train in sorted(source.glob("*.train.csv*")):
        name, test = train.name.split(".")[0], source / train.name.replace(".train.", ".test.")
        yield name, train, test, given.get(name, {})


def is_text(file: Path) -> bool:
    return pl.read_csv(file, n_rows=1, infer_schema=False).width == 2


def ratios(figures: dict[str, Any], reference: dict[str, Any]) -> list[float]:
    return [(figures[k] + _FLOOR) / (reference[k] + _FLOOR) for k in ("log_loss", "error")]


def tables(service: Service, source: Path) -> None:
    """A manifest.json in the folder may hold the reference, as tables.NAME.lightgbm_tuned."""
    titles = "Table", "Basis", "Log loss", "Ratio", "Error", "Ratio", "Time", "CatBoost's", "Ratio"
    heading(*titles)
    results: dict[str, list[list[float]]] = {}
    for name, train, test, given in pairs_in(source):
        if is_text(train):
            continue
        found, reference = ours(service, train, test), given.get("lightgbm_tuned")
        others = peers(train, test, "catboost", "lightgbm", *["lightgbm_tuned"] * (not reference))
        reference, slow = reference or others["lightgbm_tuned"], others["catboost"]["seconds"]
        for who, figures in {"halfspace": found, **others}.items():
            results.setdefault(who, []).append([*ratios(figures, reference), figures["seconds"]])
        loss, error, seconds = results["halfspace"][-1]
        quality = f"{found['log_loss']:.4f}", f"{loss:.2f}", f"{found['error']:.2%}", f"{error:.2f}"
        speed = duration(seconds), duration(slow), f"{slow / seconds:.1f}x"
        row(name, found["basis"], *quality, *speed)
    heading("Geometric means", "Log loss", "Error", "Time", "Worst log loss")
    for who, rows in results.items():
        loss, error, seconds = map(statistics.geometric_mean, zip(*rows, strict=True))
        row(who, f"{loss:.3f}", f"{error:.3f}", duration(seconds), f"{max(rows)[0]:.2f}")


def extremes(service: Service, folder: Path) -> None:
    heading("Table", "Basis", "Log loss", "Upload to model", "LightGBM's log loss", "Its fit alone")
    iris = pl.read_csv(IRIS).rename({"species": "y"})
    for name, make, scored in (
        ("iris", lambda: iris, 30),
        ("1,000,000 x 50, linear", lambda: data.frame(*data.dense(1_100_000, 50)), 100_000),
        ("1,000,000 x 50, bent", lambda: data.frame(*data.bent(1_100_000, 50)), 100_000),
    ):
        files = write_split(make(), folder / "extreme", scored)
        found, theirs = ours(service, *files), peers(*files, "lightgbm")["lightgbm"]
        cells = [(f"{each['log_loss']:.4f}", duration(each["seconds"])) for each in (found, theirs)]
        row(name, found["basis"], *cells[0], *cells[1])


def run(folder: Path) -> None:
    source = Path(os.environ.get("TABLES") or stand_ins(folder))
    with pinned(CORES[0]), Service(folder) as service:
        tables(service, source)
        extremes(service, folder)
