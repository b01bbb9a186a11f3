"""Seeded tables whose signal a linear model misses."""

import numpy as np
import polars as pl

ALL = ["curves", "rules", "radial"]


def noisy(rng, truth, flips=0.05):
    return np.where(truth ^ (rng.random(len(truth)) < flips), "yes", "no")


def shop(rows=400, classes=2, seed=0):
    """A step, a bump, an interaction, blanks, codes and a category."""
    rng = np.random.default_rng(seed)
    age, spend = rng.integers(18, 80, rows), rng.lognormal(4, 1, rows).round(2)
    plan, zone = rng.choice(["basic", "pro", "team"], rows), rng.integers(16, size=rows)
    blank = rng.random(rows) < 0.15
    odds = 2 * ((age > 40) ^ (plan == "pro")) + np.sin(np.log(spend)) + 2 * blank + 6 * (zone % 2)
    edges = np.quantile(odds, np.arange(1, classes) / classes)
    return pl.DataFrame(
        {
            "age": age,
            "spend": pl.Series(np.where(blank, np.nan, spend), nan_to_null=True),
            "plan": plan,
            "zone": 1000 + 7 * zone,
            "y": np.digitize(odds + 0.3 * rng.logistic(size=rows), edges),
        }
    )


def accuracy(model, table):
    return np.mean(model.predict(table) == table["y"].to_numpy())
