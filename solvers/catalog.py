"""All that can be known of the solvers without running one. Loads neither numba nor scipy."""

from solvers.capacity import Shape, check, effort, fit_bytes
from solvers.options import OPTIONS, Option
from solvers.procedures.procedure import SOLVERS, Procedure, describe
from solvers.spec import Spec, resolve

__all__ = [
    "OPTIONS",
    "SOLVERS",
    "Option",
    "Procedure",
    "Shape",
    "Spec",
    "check",
    "describe",
    "effort",
    "fit_bytes",
    "resolve",
]
