"""numba's settings. Import this only from modules that are themselves imported when needed."""

from collections.abc import Callable
from typing import Any, cast

import numba


def compiler[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    # No loop allocates, and counting references would cost more than a short row does.
    options.update(_nrt=False, fastmath={"reassoc", "contract"}, error_model="numpy")

    def decorate(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # numba found no folder that it may write to
            return cast(Function, numba.njit(**options)(function))

    return decorate


kernel = compiler(nogil=True)
formula = compiler(nogil=True, forceinline=True)
