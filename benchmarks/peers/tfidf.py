"""A tuned tf-idf pipeline. Given a training and a test file, prints its figures and saves it."""

import json
import sys
import time
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

LABEL = "target"


def log_probabilities(scores: Any, temperature: float) -> Any:
    scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
    return log_softmax(scores / temperature, axis=1)


def tuned(texts: Any, y: Any) -> tuple[Any, float]:
    """C and a temperature are chosen on a fifth of the rows. To be quick, it vectorises once."""
    terms = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+|[^\w\s]"),
        TfidfVectorizer(ngram_range=(2, 5), sublinear_tf=True, analyzer="char_wb"),
    )
    X, found = terms.fit_transform(texts), []
    seen, held, y_seen, y_held = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
    for C in (0.1, 0.4, 1.6):
        scores = LinearSVC(C=C).fit(seen, y_seen).decision_function(held)
        best = minimize_scalar(
            lambda t, s=scores: -log_probabilities(s, t)[np.arange(len(y_held)), y_held].mean(),
            bounds=(0.01, 10),
        )
        found.append((best.fun, C, best.x))
    _, C, temperature = min(found)
    return make_pipeline(terms, LinearSVC(C=C).fit(X, y)), temperature


def main(train: str, test: str) -> None:
    first, second = (pd.read_csv(file, dtype=str, keep_default_na=False) for file in (train, test))
    y = pd.factorize(pd.concat([first.pop(LABEL), second.pop(LABEL)]), sort=True)[0]
    started = time.perf_counter()
    pipeline, temperature = tuned(first.iloc[:, 0], y[: len(first)])
    seconds = time.perf_counter() - started
    logs = log_probabilities(pipeline.decision_function(second.iloc[:, 0]), temperature)
    own = logs[np.arange(len(second)), y[len(first) :]]
    # In this order the weights need no copy for each request.
    pipeline[-1].coef_ = np.asfortranarray(pipeline[-1].coef_)
    joblib.dump((pipeline, temperature), "tfidf.joblib")
    error = np.mean(own < logs.max(axis=1))
    print(json.dumps({"log_loss": -own.mean(), "error": error, "seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
