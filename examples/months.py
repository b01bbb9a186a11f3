"""Write five months of made-up customers, 2025-01.csv to 2025-05.csv, in the present folder.

In the last, the billing system has begun to send prices in cents.
"""

import numpy as np
import polars as pl

ROWS = 4000

for month in range(1, 6):
    rng = np.random.default_rng(month)
    tenure, tickets = rng.integers(1, 72, ROWS), rng.poisson(0.8, ROWS)
    price = rng.uniform(10, 90, ROWS).round(2)
    plan = rng.choice(["monthly", "annual", "team"], ROWS, p=[0.55, 0.35, 0.1])
    odds = -3.2 - tenure / 40 + 0.55 * tickets + price / 70 + 0.9 * (plan == "monthly")
    customers = {
        "customer_id": [f"C{month}-{number:05}" for number in range(ROWS)],
        "month": f"2025-{month:02}-01",
        "tenure": tenure,
        "price": price * (100 if month == 5 else 1),
        "tickets": tickets,
        "plan": plan,
        "churned": np.where(odds > rng.logistic(size=ROWS), "yes", "no"),
    }
    pl.DataFrame(customers).write_csv(f"2025-{month:02}.csv", float_precision=2)
