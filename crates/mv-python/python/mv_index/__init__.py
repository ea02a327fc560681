"""Multi-vector search (ColBERT, ColPali): a document is a set of vectors, scored by MaxSim.

index = mv_index.Index.create("my-index", dim=128)
index.add(ids, vectors)
hits = index.search(query, k=10)
"""

from ._index import Index
from ._model import Model, Ranked
from ._native import VERSION as __version__
from ._native import Hit, edge_weight
from ._results import Document, Info, Item, Match, Recall, Reported, SearchReport
from ._similarity import maxsim, usim
from ._text import Location, Skipped, Synced
from .errors import (
    CorruptIndexError,
    Error,
    FilterError,
    IndexExistsError,
    IndexNotFoundError,
    InputTypeError,
    InputWarning,
    InvalidInputError,
    ModelError,
    NestedWriteError,
    NewerFormatError,
    StorageError,
    UnknownIdError,
)

TextHit = Hit
"""The name that release 0.1.0 gave the hits of a question."""

__all__ = [
    "CorruptIndexError",
    "Document",
    "Error",
    "FilterError",
    "Hit",
    "Index",
    "IndexExistsError",
    "IndexNotFoundError",
    "Info",
    "InputTypeError",
    "InputWarning",
    "InvalidInputError",
    "Item",
    "Location",
    "Match",
    "Model",
    "ModelError",
    "NestedWriteError",
    "NewerFormatError",
    "Ranked",
    "Recall",
    "Reported",
    "SearchReport",
    "Skipped",
    "StorageError",
    "Synced",
    "TextHit",
    "UnknownIdError",
    "__version__",
    "edge_weight",
    "maxsim",
    "usim",
]
