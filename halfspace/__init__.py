"""Train and use linear classifiers in Python, with no service running."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from halfspace.errors import HalfspaceError
    from halfspace.interface import train
    from halfspace.model.model import Model, load

__all__ = ["HalfspaceError", "Model", "load", "train"]

# Imported on first use, since numpy, polars and numba take a second to load.
_MODULES = {
    "HalfspaceError": "errors",
    "Model": "model.model",
    "load": "model.model",
    "train": "interface",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'halfspace' has no attribute {name!r}")
    return getattr(import_module(f"halfspace.{_MODULES[name]}"), name)
