"""Small generated tables."""

import numpy as np

# No hyperplane splits XOR, so this perceptron runs for as long as it is told to.
XOR = "a,b,y\n0,0,no\n1,1,no\n0,1,yes\n1,0,yes\n"


def slow(seconds=600):
    return {
        "solver": {"name": "perceptron", "max_iter": 10**9, "max_seconds": seconds},
        "validation": None,
    }


def csv(rows, header):
    lines = [header, *(",".join("" if cell is None else str(cell) for cell in row) for row in rows)]
    return "\n".join(lines) + "\n"


def numbers(X, y):
    header = ",".join([*(f"x{n + 1}" for n in range(np.shape(X)[1])), "y"])
    return csv(
        [[*row, label] for row, label in zip(np.asarray(X).tolist(), y, strict=True)], header
    )


def blobs(rows=200, columns=3, classes=2, spread=1.0, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    X = 2 * rng.normal(size=(classes, columns))[y] + spread * rng.normal(size=(rows, columns))
    return X.round(6), np.array([f"c{c}" for c in y])


def customers(rows=300, seed=0):
    """An identifier, numbers with holes and a category, as objects."""
    rng = np.random.default_rng(seed)
    people = []
    for n in range(rows):
        age, spend = int(rng.integers(18, 80)), round(float(rng.gamma(2, 500)), 2)
        plan = str(rng.choice(["basic", "pro", "team"]))
        risk = (45 - age) / 12 + (plan == "basic") * 1.5 - spend / 1500 + rng.normal()
        people.append(
            {
                "customer_id": f"C{seed}-{rng.integers(1e9):09d}",
                "age": None if n % 17 == 5 else age,
                "plan": None if n % 23 == 7 else plan,
                "spend": spend,
                "y": "yes" if risk > 0.5 else "no",
            }
        )
    return people


def of_objects(objects):
    return csv([row.values() for row in objects], ",".join(objects[0]))


TOPICS = {
    "billing": ["invoice", "refund", "charged", "payment"],
    "shipping": ["parcel", "courier", "delivery", "tracking"],
    "technical": ["crashes", "password", "error", "loading"],
}
FILLERS = "please my the today again help we it is with about our very now and cannot still".split()


def messages(rows=300, seed=0, topics=TOPICS, fillers=FILLERS, space=" "):
    """Objects whose `message` has two words of its topic `y` among six that say nothing."""
    rng, found = np.random.default_rng(seed), []
    for topic in rng.choice([*topics], rows).tolist():
        words = [*rng.choice(topics[topic], 2), *rng.choice(fillers, 6)]
        found.append({"message": space.join(rng.permutation(words)), "y": topic})
    return found
