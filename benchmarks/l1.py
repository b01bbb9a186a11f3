"""L1 logistic regression against scikit-learn, glum and skglm, at an equal objective."""

import json
import pickle
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from benchmarks import data
from benchmarks.measuring import PEERS, ROOT, duration, heading, row, timed
from solvers.fit import fit, warm_up
from solvers.problem import Problem
from solvers.results import Fit
from solvers.spec import SolverSpec

PROBLEMS = (
    *((data.dense, shape) for shape in ((1000, 20), (100_000, 50), (10_000, 500), (600, 3000))),
    *((data.sparse, shape) for shape in ((20_000, 5000), (50_000, 200_000))),
)
SHARES = (0.1, 0.01)  # of the least penalty that removes every weight
SLACK = 1e-6  # how far above Halfspace's objective a peer may stop


def solve(X: Any, y: Any, l1: float) -> Fit:
    return fit(SolverSpec("logistic", l1=l1, l2=0.0), Problem(X, y, 2))


def compare(X: Any, y: Any, share: float, peer: Any, file: Path) -> float:
    l1 = share * float(np.abs((y - y.mean()) @ X).max())
    time.sleep(0.2)  # The peer's threads spin for a while after it has finished.
    ours, found = timed(partial(solve, X, y, l1))
    margins = (X @ found.weights[0] + found.bias[0]) * (2 * y - 1)
    objective = np.logaddexp(0, -margins).sum() + l1 * np.abs(found.weights).sum()
    arrays = ((X.data, X.indices, X.indptr), X.shape) if issparse(X) else X
    file.write_bytes(pickle.dumps((arrays, y, l1, float(objective) * (1 + SLACK))))
    print(file, file=peer.stdin, flush=True)
    times = json.loads(peer.stdout.readline())
    ratio: float = min(filter(None, times.values())) / ours
    title = f"{len(y):,} x {X.shape[1]:,}" + ", sparse" * issparse(X)
    theirs = (times.get(name) for name in ("liblinear", "saga", "glum", "skglm"))
    shown = (duration(each) if each else "" for each in theirs)
    row(
        title,
        share,
        f"{np.count_nonzero(found.weights):,}",
        duration(ours),
        *shown,
        f"{ratio:.1f}x",
    )
    return ratio


def run(folder: Path) -> None:
    warm_up()
    for make in (data.dense, data.sparse):
        solve(*make(200, 5000), 0.01)
    names = "Halfspace", "liblinear", "saga", "glum", "skglm"
    heading("L1 logistic", "Penalty", "Weights left", *names, "Ratio")
    command, ratios = [PEERS / "python", ROOT / "benchmarks/peers/lasso.py"], []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:
        for make, shape in PROBLEMS:
            X, y = make(*shape)
            ratios += [compare(X, y, share, peer, folder / "problem") for share in SHARES]
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")
