"""Text as vectors, for the parts that must not load the model themselves."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """The model's name, or "lexical" for the fallback. Vectors of different names don't compare."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit-length row per text."""
