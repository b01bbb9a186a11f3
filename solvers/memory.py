"""How much memory a fit needs in all."""

from solvers.capacity import Shape, working_bytes
from solvers.spec import Spec


def fit_bytes(spec: Spec, shape: Shape) -> int:
    """The feature matrix, and what the solver needs beside it."""
    matrix = 8 * shape.rows * shape.features if shape.nonzeros is None else 12 * shape.nonzeros
    return matrix + working_bytes(spec, shape)
