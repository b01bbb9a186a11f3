"""Each solver against the fastest scikit-learn solver for the same problem, both at their defaults.

Halfspace's time includes its history. Its objective is worked out here, for both sides' weights.
"""

import statistics
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier
from sklearn.svm import LinearSVC

from benchmarks import data
from benchmarks.measuring import duration, heading, row, timed
from solvers.fit import fit, warm_up
from solvers.problem import Problem
from solvers.spec import SolverSpec

DENSE = (
    *((1000, 20, 2), (2500, 14, 2), (100_000, 50, 2), (1_000_000, 50, 2), (20_000, 500, 2)),
    (50_000, 50, 10),
)
# Few rows for their columns, where scikit-learn's iterative solvers stop early and short.
SQUAT = ((3000, 600, 2), (600, 3000, 2))
SPARSE = ((50_000, 20_000), (200_000, 1_000_000))
PASSES = 10


def spec(solver: str, sparse: bool) -> SolverSpec:
    if solver == "perceptron":
        return SolverSpec(solver, max_iter=PASSES)
    # With more columns than rows, least squares needs a penalty to mean anything.
    return SolverSpec(solver, l2=2.0 if solver == "least_squares" and sparse else None)


def peers(solver: str, sparse: bool, classes: int) -> dict[str, Any]:
    if solver == "perceptron":
        return {
            "Perceptron": Perceptron(max_iter=PASSES, tol=None, n_jobs=-1 if classes > 2 else None)
        }
    if solver == "least_squares":
        names = ["lsqr", "sparse_cg"] + ["cholesky"] * (not sparse)
        return {name: RidgeClassifier(alpha=float(sparse), solver=name) for name in names}
    if solver == "svm":
        # On tall dense data the dual takes minutes.
        duals = {"liblinear primal": False} | ({"liblinear dual": True} if sparse else {})
        return {name: LinearSVC(dual=dual) for name, dual in duals.items()}
    names = (
        ["lbfgs", "newton-cg"] + ["newton-cholesky"] * (not sparse) + ["liblinear"] * (classes == 2)
    )
    found = {name: LogisticRegression(solver=name) for name in names}
    if sparse:
        found["liblinear dual"] = LogisticRegression(solver="liblinear", dual=True)
    return found


def objective(chosen: SolverSpec, X: Any, y: Any, weights: Any, bias: Any) -> float | None:
    """None where the two libraries minimise different things."""
    scores, squares = X @ weights.T + bias, float((weights**2).sum())
    if scores.shape[1] > 1:
        own = scores[np.arange(len(y)), y]
        softmax = float((logsumexp(scores, axis=1) - own).sum()) + squares / 2
        return softmax if chosen.name == "logistic" else None
    margins = scores[:, 0] * (2 * y - 1)
    return {
        "logistic": float(np.logaddexp(0, -margins).sum()) + squares / 2,
        "svm": float((np.maximum(0, 1 - margins) ** 2).sum()) + squares / 2,
        "least_squares": float(((1 - margins) ** 2).sum()) + (chosen.l2 or 0) * squares / 2,
    }.get(chosen.name)


def compare(title: str, solver: str, X: Any, y: Any) -> float:
    classes, sparse = int(y.max()) + 1, issparse(X)
    chosen = spec(solver, sparse)
    time.sleep(0.2)  # The peer's BLAS threads spin for a while after it has finished.
    ours, result = timed(lambda: fit(chosen, Problem(X, y, classes)), budget=2)
    rivals = {
        name: timed(partial(clone(peer).fit, X, y), budget=2)
        for name, peer in peers(solver, sparse, classes).items()
    }
    name = min(rivals, key=lambda rival: rivals[rival][0])
    theirs, peer = rivals[name]
    mine = objective(chosen, X, y, result.weights, result.bias)
    other = objective(chosen, X, y, np.atleast_2d(peer.coef_), peer.intercept_)
    if mine is None or other is None:
        check = f"accuracy {1 - result.errors / len(y):.2%} against {peer.score(X, y):.2%}"
    else:
        check = f"objective {(mine - other) / other:+.0e}"
    row(
        title,
        solver,
        duration(ours),
        f"{duration(theirs)} ({name})",
        f"{theirs / ours:.1f}x",
        check,
    )
    return theirs / ours


def run(_: Path) -> None:
    warnings.simplefilter("ignore")
    warm_up()
    for kind, make, shapes in (
        ("dense", data.dense, DENSE),
        ("squat", data.dense, SQUAT),
        ("sparse", data.sparse, SPARSE),
    ):
        heading(
            f"{kind.title()} data",
            "Solver",
            "Halfspace",
            "scikit-learn",
            "Ratio",
            "Ours against theirs",
        )
        ratios = []
        for rows, columns, *more in shapes:
            X, y = make(rows, columns, *more)
            title = f"{rows:,} x {columns:,}" + f", {y.max() + 1} classes" * int(y.max() > 1)
            for solver in ("perceptron", "least_squares", "svm", "logistic"):
                ratios.append(compare(title, solver, X, y))
        print(
            f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x"
        )
