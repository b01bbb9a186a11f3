"""Seeded problems, and the textbook's definitions written without regard for speed."""

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from solvers.problem import Problem


def random_problem(classes, *, rows=60, features=4, noise=1.0, seed=0, weighted=False):
    """Correlated features labelled by a linear machine. Without noise they are separable."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    X += 0.5 * X[:, :1] + 0.3
    while True:
        scores = (X - X.mean(axis=0)) @ rng.normal(size=(features, classes))
        y = (scores + noise * rng.normal(size=scores.shape)).argmax(axis=1)
        if len(set(y)) == classes:
            return Problem(X, y, classes, rng.uniform(0.5, 2, classes)[y] if weighted else None)


def wide_sparse_problem(classes, *, rows=1200, features=3000):
    rng = np.random.default_rng(0)
    columns = rng.integers(features, size=rows * 12)
    places = np.repeat(np.arange(rows), 12), columns
    X = csr_array((rng.random(rows * 12), places), shape=(rows, features))
    return Problem(X, (X @ rng.normal(size=(features, classes))).argmax(axis=1), classes)


def two_sets(positive, negative):
    X = np.array([*positive, *negative], dtype=float)
    return Problem(X, np.array([1] * len(positive) + [0] * len(negative)), 2)


def with_matrix(problem, X):
    return Problem(X, problem.y, problem.classes, problem.row_weights)


def vector(result):
    return np.column_stack([result.bias, result.weights])


def predictions(result, X):
    scores = X @ result.weights.T + result.bias
    return (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)


def augment(X):
    return np.column_stack([np.ones(len(X)), X])


def kesler(problem):
    """The vectors y, as [rows, rivals, unknowns]."""
    Y, unit = augment(problem.X), np.eye(problem.classes)
    if problem.classes == 2:
        return (Y * (2 * problem.y - 1)[:, None])[:, None]
    return np.array(
        [
            [np.kron(unit[own] - unit[j], row) for j in range(problem.classes) if j != own]
            for row, own in zip(Y, problem.y, strict=True)
        ]
    )


def separable_by_lp(problem):
    Y = np.vstack(kesler(problem))
    return linprog(np.zeros(Y.shape[1]), -Y, -np.ones(len(Y)), bounds=(None, None)).status == 0


class Textbook:
    """A criterion with its gradient and Hessian, on the flat vector a."""

    def __init__(self, spec, problem):
        self.name, self.problem = spec.name, problem
        self.b = 1.0 if spec.margin is None else spec.margin
        self.Y, self.rows = kesler(problem), augment(problem.X)
        self.size = self.Y.shape[2]
        self.ridge = (spec.l2 or 0.0) * (np.arange(self.size) % self.rows.shape[1] > 0)

    def row(self, a, i, *, worst_rival=False):
        weight = 1.0 if self.problem.row_weights is None else self.problem.row_weights[i]
        if self.problem.classes > 2 and self.name in ("least_squares", "logistic"):
            Y, terms = np.kron(np.eye(self.problem.classes), self.rows[i]), self._by_scores
        else:
            Y, terms = self.Y[i], self._by_margins
            if worst_rival:
                Y = Y[[(Y @ a).argmin()]]
        if self.name == "relaxation":
            weight /= 2 * Y[0] @ Y[0]
        value, slopes, bends = terms(Y @ a, self.problem.y[i])
        return weight * value, weight * slopes @ Y, weight * Y.T @ bends @ Y

    def total(self, a):
        terms = [self.row(a, i) for i in range(len(self.rows))]
        value, gradient, hessian = (sum(part) for part in zip(*terms, strict=True))
        penalty = self.ridge * a
        return value + penalty @ a / 2, gradient + penalty, hessian + np.diag(self.ridge)

    def _by_scores(self, scores, own):
        target = np.eye(len(scores))[own]
        if self.name == "least_squares":
            return ((scores - target) ** 2).sum(), 2 * (scores - target), 2 * np.eye(len(scores))
        p = softmax(scores)
        return logsumexp(scores) - scores[own], p - target, np.diag(p) - np.outer(p, p)

    def _by_margins(self, margins, own):
        if self.name == "logistic":
            p = 1 / (1 + np.exp(margins))
            return np.logaddexp(0, -margins).sum(), -p, np.diag(p * (1 - p))
        inside = 1.0 * ((margins <= self.b) | (self.name == "least_squares"))
        shortfall = inside * (self.b - margins)
        if self.name == "perceptron":
            return shortfall.sum(), -inside, np.diag(0 * inside)
        return shortfall @ shortfall, -2 * shortfall, np.diag(2 * inside)
