"""Gradient boosting on one thread. Given a training and a test file, prints each peer's figures."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.model_selection import train_test_split

LABEL = "target"
_QUIET = {"n_jobs": 1, "verbose": -1, "random_state": 0}
_TUNED = {
    "learning_rate": 0.05,
    "colsample_bytree": 0.7,
    "subsample": 0.8,
    "subsample_freq": 1,
    "reg_lambda": 1.0,
}


def default_lightgbm(X: Any, y: Any) -> Any:
    return lightgbm.LGBMClassifier(**_QUIET).fit(X, y)


def tuned_lightgbm(X: Any, y: Any) -> Any:
    """The better of 6 and 31 leaves, stopped early on a fifth of the rows, then refitted on all."""
    seen, held, y_seen, y_held = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
    found = []
    for leaves in (6, 31):
        model = lightgbm.LGBMClassifier(num_leaves=leaves, n_estimators=3000, **_TUNED, **_QUIET)
        stop = lightgbm.early_stopping(50, verbose=False)
        model.fit(seen, y_seen, eval_X=held, eval_y=y_held, callbacks=[stop])
        found.append((*model.best_score_["valid_0"].values(), leaves, model.best_iteration_))
    _, leaves, trees = min(found)
    model = lightgbm.LGBMClassifier(num_leaves=leaves, n_estimators=trees, **_TUNED, **_QUIET)
    return model.fit(X, y)


def default_catboost(X: Any, y: Any) -> Any:
    words = list(X.select_dtypes("category"))
    model = CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False)
    return model.fit(X, y, cat_features=words)


PEERS: dict[str, Callable[[Any, Any], Any]] = {
    "lightgbm": default_lightgbm,
    "lightgbm_tuned": tuned_lightgbm,
    "catboost": default_catboost,
}


def main(train: str, test: str, *names: str) -> None:
    first = pd.read_csv(train)
    X = pd.concat([first, pd.read_csv(test)], ignore_index=True)
    y, count, figures = pd.factorize(X.pop(LABEL), sort=True)[0], len(first), {}
    for column in X.select_dtypes(exclude="number"):
        X[column] = X[column].fillna("").astype(str).astype("category")
    X.columns = [f"x{place}" for place in range(X.shape[1])]  # LightGBM refuses some names.
    for name in names:
        started = time.perf_counter()
        model = PEERS[name](X[:count], y[:count])
        seconds, chances = time.perf_counter() - started, model.predict_proba(X[count:])
        own = (chances * (np.asarray(model.classes_) == y[count:, None])).sum(axis=1)
        figures[name] = {
            "log_loss": -np.log(own.clip(min=1e-15)).mean(),
            "error": np.mean(own < chances.max(axis=1)),
            "seconds": seconds,
        }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
