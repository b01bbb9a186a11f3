"""How quickly `max_margin` decides, and the perceptron ends.

Set SONAR to the UCI sonar file (60 numbers and a label a row) to include it.
"""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_iris

from benchmarks import data
from benchmarks.measuring import duration, heading, row, timed
from solvers.errors import SolverError
from solvers.fit import fit, warm_up
from solvers.problem import Problem
from solvers.spec import SolverSpec


def outcome(solver: str, X: Any, y: Any) -> str:
    try:
        result = fit(SolverSpec(solver), Problem(X, y, int(y.max()) + 1))
    except SolverError as error:
        proof = error.certificate
        return error.code + (f", proved by {len(proof.rows)} rows" if proof else "")
    return f"{result.stop}, {result.errors} errors, margin {result.margin:.6g}"


def standardised(X: Any) -> Any:
    return (X - X.mean(axis=0)) / X.std(axis=0)


def run(_: Path) -> None:
    warm_up()
    iris = load_iris()
    cases = [
        ("perceptron", "iris", standardised(iris.data), iris.target),
        ("max_margin", "100,000 x 50, separable", *data.dense(100_000, 50, noise=0)),
        ("max_margin", "100,000 x 50, barely not", *data.dense(100_000, 50, noise=0.002)),
        ("max_margin", "100,000 x 50, overlapping", *data.dense(100_000, 50)),
    ]
    if sonar := os.environ.get("SONAR"):
        cells = np.loadtxt(sonar, dtype=str, delimiter=",")
        X, y = cells[:, :-1].astype(float), np.unique(cells[:, -1], return_inverse=True)[1]
        cases += [
            ("max_margin", "sonar, raw", X, y),
            ("max_margin", "sonar, standardised", standardised(X), y),
            ("perceptron", "sonar, raw", X, y),
            ("perceptron", "sonar, standardised", standardised(X), y),
        ]
    heading("Solver", "Data", "Time", "Outcome")
    for solver, title, X, y in cases:
        seconds, told = timed(partial(outcome, solver, X, y))
        row(solver, title, duration(seconds), told)
