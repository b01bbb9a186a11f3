"""Names for the array types that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.signedinteger[Any]]
# scipy ships no types, so these two only document intent.
Sparse: TypeAlias = Any  # a scipy.sparse.csr_array
Matrix: TypeAlias = Any  # Floats in C order, or Sparse
