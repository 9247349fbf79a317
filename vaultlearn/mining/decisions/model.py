"""Two linear models, fitted by `scripts/decisions/train.py` to model-written examples. Both give log-odds."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import msgspec

from vaultlearn.config.mining import DEFAULT_MODEL
from vaultlearn.mining.said.classifier import feature_scale
from vaultlearn.mining.said.features import features
from vaultlearn.model.vectors import Embedder

WEIGHTS_FILE = "weights.json"
BIAS = "<bias>"
MAX_CHARACTERS = 600


class Weights(msgspec.Struct):
    words: dict[str, float]
    vector: list[float]  # for the default embedding model; the last is the bias


def wording_odds(text: str) -> float:
    """That these words settle a design."""
    weights, found = _weights().words, features(text[:MAX_CHARACTERS])
    return weights[BIAS] + feature_scale(len(found)) * sum(weights.get(feature, 0) for feature in sorted(found))


def subject_odds(texts: Sequence[str], embedder: Embedder) -> dict[str, float]:
    """That each is about design, and not about git, looks or a bug. Empty under another embedding model."""
    if not texts or embedder.name != DEFAULT_MODEL:
        return {}
    *weights, bias = _weights().vector
    return dict(zip(texts, (embedder.embed(texts) @ weights + bias).tolist(), strict=True))


@cache
def _weights() -> Weights:
    return msgspec.json.decode(files(__package__).joinpath(WEIGHTS_FILE).read_bytes(), type=Weights)
