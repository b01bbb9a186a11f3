"""Compile the loops, or load them from numba's cache, before the first request needs them."""

from halfspace.features.learnt import one_row
from halfspace.features.text import vocabulary


def warm_up_prediction() -> None:
    one_row.warm_up()
    vocabulary.warm_up()


def warm_up_training() -> None:
    from solvers import fit

    fit.warm_up()
    vocabulary.warm_up()


if __name__ == "__main__":
    warm_up_prediction()
    warm_up_training()
