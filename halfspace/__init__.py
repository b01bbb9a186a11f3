"""Train and use linear classifiers in Python: in this process, or through a running service."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from halfspace.client import Client, ServiceError
    from halfspace.errors import HalfspaceError
    from halfspace.interface import train
    from halfspace.model.model import Model, load

__all__ = ["Client", "HalfspaceError", "Model", "ServiceError", "load", "train"]

# Imported on first use, since numpy, polars and numba take a second to load.
_MODULES = {
    "Client": "client",
    "ServiceError": "client",
    "HalfspaceError": "errors",
    "Model": "model.model",
    "load": "model.model",
    "train": "interface",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'halfspace' has no attribute {name!r}")
    return getattr(import_module(f"halfspace.{_MODULES[name]}"), name)
