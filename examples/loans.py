"""Write 6,000 made-up loans to loans.csv in the present folder.

Those who had paid late four times or more got a loan only with a guarantor, and seldom defaulted.
"""

import numpy as np
import polars as pl

ROWS = 6000

rng = np.random.default_rng(0)
late, income = rng.poisson(1.1, ROWS), rng.lognormal(10.6, 0.4, ROWS).round(-2)
debt, home = rng.beta(2, 5, ROWS).round(2), rng.choice(["rent", "own", "family"], ROWS)
odds = -2.6 + np.where(late < 4, 0.55 * late, -1) - income / 50_000 + 4 * debt
odds -= 0.7 * (home == "own")
loans = {
    "loan_id": [f"L{number:05}" for number in range(ROWS)],
    "late_payments": late,
    "income": income.astype(int),
    "debt_ratio": debt,
    "home": home,
    "age": rng.integers(21, 70, ROWS),
    "accounts": rng.poisson(4, ROWS),
    "term": rng.choice([12, 24, 36, 60], ROWS),
    "branch": rng.choice(["north", "south", "east", "west"], ROWS),
    "defaulted": np.where(odds > rng.logistic(size=ROWS), "yes", "no"),
}
pl.DataFrame(loans).write_csv("loans.csv")
