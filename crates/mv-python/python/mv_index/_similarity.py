"""Exact scores, with no index."""

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._batch import Batch
from ._inputs import Vectors, as_array
from .errors import InvalidInputError


def usim(
    query: Vectors,
    documents: Vectors,
    doclens: Vectors | None = None,
    *,
    metric: str = "dot",
    weights: Vectors | None = None,
    gamma: int = 1,
) -> NDArray[np.float32]:
    """For each document, the sum over query vectors of their weight times the mean of their `gamma` best matches.

    `documents` takes the layouts of `Index.add`. Contiguous f32 arrays are read in place.
    """
    query = as_array(query, "the query")
    if query.ndim == 0 or query.shape[-1] == 0:
        raise InvalidInputError(f"the query has the shape {query.shape}, but (n, dim) is expected")
    batch = Batch(documents, doclens, query.shape[-1], metric, "document {}".format)
    return _native.usim(query, batch, query.shape[-1], metric, weights, gamma)


def maxsim(
    query: Vectors, documents: Vectors, doclens: Vectors | None = None, *, metric: str = "dot"
) -> NDArray[np.float32]:
    """Each document's exact MaxSim with the query: `usim` with no weights and a gamma of 1."""
    return usim(query, documents, doclens, metric=metric)
