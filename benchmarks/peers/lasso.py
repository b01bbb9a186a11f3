"""Time the peers' L1 logistic regressions to an objective. Each line of input is one problem."""

import json
import pickle
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from glum import GeneralizedLinearRegressor
from scipy.sparse import csc_matrix, csr_matrix
from skglm import SparseLogisticRegression
from sklearn.linear_model import LogisticRegression

TOLERANCES = [10.0**-power for power in range(1, 11)]
HOPELESS = 3  # times the best time so far


def peers(l1: float, rows: int) -> dict[str, Callable[[float], Any]]:
    sklearn = {"alpha": l1, "l1_ratio": 1}
    return {
        "skglm": lambda tol: SparseLogisticRegression(l1 / rows, tol=tol, max_iter=200),
        # It penalises the bias, unless that is scaled up.
        "liblinear": lambda tol: LogisticRegression(
            **sklearn, solver="liblinear", tol=tol, intercept_scaling=100
        ),
        "glum": lambda tol: GeneralizedLinearRegressor(
            family="binomial", alpha=l1 / rows, l1_ratio=1, gradient_tol=tol
        ),
        "saga": lambda tol: LogisticRegression(**sklearn, solver="saga", tol=tol, max_iter=100),
    }


def seconds_to(target: float, make: Any, X: Any, y: Any, l1: float, most: float) -> float | None:
    """At the loosest tolerance that gets there. None if that would take longer than `most`."""
    make(0.1).fit(X[:200, :20], y[:200])  # skglm compiles its loops.
    for tol in TOLERANCES:
        times: list[float] = []
        while not times or (sum(times) < 1 and len(times) < 15):
            started = time.perf_counter()
            model = make(tol).fit(X, y)
            times.append(time.perf_counter() - started)
            weights = np.ravel(model.coef_)
            margins = (X @ weights + np.ravel(model.intercept_)[0]) * (2 * y - 1)
            if missed := np.logaddexp(0, -margins).sum() + l1 * np.abs(weights).sum() > target:
                break
        if not missed:
            return float(np.median(times))
        if times[0] > most:
            break
    return None


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        arrays, y, l1, target = pickle.loads(Path(line.strip()).read_bytes())
        found: dict[str, float | None] = {}
        for name, make in peers(l1, len(y)).items():
            by_rows, is_sparse = name in ("liblinear", "saga"), isinstance(arrays, tuple)
            if name == "glum" and is_sparse and arrays[1][1] > 50_000:
                continue  # It makes a dense Hessian.
            # Each gets the layout that it works in, for nothing.
            if is_sparse:
                X = (csr_matrix if by_rows else csc_matrix)(csr_matrix(*arrays))
            else:
                X = np.asarray(arrays, order="C" if by_rows else "F")
            most = HOPELESS * min(filter(None, found.values()), default=60)
            found[name] = seconds_to(target, make, X, y, l1, most)
        print(json.dumps(found), flush=True)
