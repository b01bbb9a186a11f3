"""Generated data. Features are correlated and classes overlap, as in real tables."""

from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array


def dense(rows: int, columns: int, classes: int = 2, seed: int = 0, noise: float = 0.5) -> Any:
    """Standardised features in which neighbours have correlation 0.7 and all share a factor."""
    rng = np.random.default_rng(seed)
    places = np.arange(columns)
    covariance = 0.8 * 0.625 ** np.abs(places[:, None] - places) + 0.2
    X = rng.standard_normal((rows, columns)) @ np.linalg.cholesky(covariance).T
    return X, _labels(X, classes, noise, rng)


def bent(rows: int, columns: int, seed: int = 0) -> Any:
    """As `dense`, but the label also turns on steps, bumps and interactions of the first ten."""
    rng, X = np.random.default_rng(seed + 1), dense(rows, columns, seed=seed)[0]
    a, b, c, d, e, f, g, h, i, j = X[:, :10].T
    odds = X @ rng.standard_normal(columns) / np.sqrt(columns) + np.sin(2 * a) + b * f - np.abs(c)
    odds += 2 * ((d > 0.3) & (h < 0.5)) + 1.5 * ((e < -0.5) ^ (j > 0)) + np.cos(g + i)
    return X, (2 * (odds - np.median(odds)) > rng.logistic(size=rows)).astype(int)


def sparse(rows: int, columns: int, per_row: int = 50, seed: int = 0) -> Any:
    """Like word counts: a few columns are common and most are rare. Rows have unit length."""
    rng = np.random.default_rng(seed)
    ranks = np.sort((columns ** rng.random((rows, per_row))).astype(np.int32), axis=1)
    ranks = np.maximum.accumulate(ranks - np.arange(per_row), axis=1) + np.arange(per_row)
    places = np.sort(rng.permutation(columns)[(ranks - 1) % columns], axis=1).astype(np.int32)
    values = rng.uniform(0.5, 1.5, (rows, per_row))
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    starts = np.arange(0, places.size + 1, per_row, dtype=np.int32)
    X = csr_array((values.ravel(), places.ravel(), starts), shape=(rows, columns))
    X.sum_duplicates()
    return X, _labels(X, 2, 0.5, rng)


def _labels(X: Any, classes: int, noise: float, rng: np.random.Generator) -> Any:
    scores = X @ rng.standard_normal((X.shape[1], classes))
    scores = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    return (scores + noise * rng.standard_normal(scores.shape)).argmax(axis=1)


def frame(X: Any, y: Any) -> pl.DataFrame:
    columns = {f"x{n + 1}": X[:, n] for n in range(X.shape[1])}
    return pl.DataFrame(columns | {"y": y})


def csv(X: Any, y: Any) -> bytes:
    return frame(X, y).write_csv(float_precision=4).encode()


def customers(rows: int, seed: int = 0) -> pl.DataFrame:
    """Six numbers, one with holes, and six categories."""
    rng = np.random.default_rng(seed)
    X, y = dense(rows, 12, seed=seed)
    columns: dict[str, Any] = {f"n{n}": X[:, n].round(4) for n in range(6)}
    columns["n0"] = pl.Series(
        np.where(rng.random(rows) < 0.05, np.nan, columns["n0"]), nan_to_null=True
    )
    for n in range(6):
        bins = np.digitize(X[:, 6 + n], np.linspace(-1.5, 1.5, 2 + n))
        columns[f"c{n}"] = np.array(list("abcdefghij"))[bins]
    return pl.DataFrame(columns | {"y": np.array(["no", "yes"])[y]})


def orders(rows: int, seed: int = 0) -> pl.DataFrame:
    """An id, a timestamp and an email that differ in every row, an amount with blanks, a plan."""
    rng, start = np.random.default_rng(seed), seed * rows
    amounts, plans = rng.lognormal(4, 1, rows).round(2), rng.integers(4, size=rows)
    odds = np.log(amounts) - 6 + plans / 2 + rng.logistic(size=rows)
    return pl.DataFrame(
        {
            "id": np.arange(start, start + rows),
            "created": (rng.integers(1.6e9, 1.7e9, rows) * 1000).astype("datetime64[ms]"),
            "email": pl.Series(rng.integers(10**12, size=rows)).cast(pl.String) + "@example.com",
            "amount": np.where(rng.random(rows) < 0.03, np.nan, amounts),
            "plan": pl.Series(["free", "basic", "pro", "enterprise"]).gather(plans),
            "y": pl.Series(["no", "yes"]).gather((odds > 0).astype(int)),
        }
    ).fill_nan(None)


def texts(rows: int, classes: int = 5, seed: int = 0) -> pl.DataFrame:
    """About twelve made-up words each, by Zipf's law. A fifth of them are the class's own."""
    rng, size = np.random.default_rng(seed), 200_000
    syllables = pl.Series([a + b for a in "bcdfghklmnprstvwz" for b in ("a", "e", "i", "o", "un")])
    parts = [syllables.gather(rng.integers(len(syllables), size=size)) for _ in range(4)]
    lengths = pl.Series(2 + np.log2(np.arange(2, size + 2)) // 2.5).cast(int)
    words = (parts[0] + parts[1] + parts[2] + parts[3]).str.head(lengths)
    y = rng.choice(classes, rows, p=(odds := 0.6 ** np.arange(classes)) / odds.sum())
    owners = np.repeat(np.arange(rows), 3 + rng.poisson(9, rows))
    ranks = (size ** rng.random(len(owners))).astype(int)
    own = (ranks // classes * classes + y[owners]) % size
    chosen = words.gather(np.where(rng.random(len(owners)) < 0.2, own, ranks))
    joined = pl.DataFrame({"row": owners, "text": chosen}).group_by("row", maintain_order=True)
    return joined.agg(pl.col("text").str.join(" ")).select("text", y=y)
