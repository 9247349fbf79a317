"""Reads a clause by its English words: what sort of remark it is, and which common themes it touches."""

import json
import math
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files
from itertools import filterfalse, islice, pairwise, repeat
from operator import mul, truediv
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vaultlearn.mining.clauses import gist
from vaultlearn.shell.programs import VERBS
from vaultlearn.text.words import FUNCTION_WORDS, stem, words

BIAS = "<bias>"
HEAD_WORDS = 3  # a request says what it is first, and gives its details after

# A pattern that opens with its rarest characters is searched for several times as fast.
_CODE = re.compile(r"`[^`]*`|https?://\S+")
_IDENTIFIER = re.compile(r"[A-Z_(](?:(?<=[a-z][A-Z])|(?<=\w_)\w|(?<=\w\()\))")
_PATH = re.compile(r"[/.](?:(?<=\w/)\w|(?<=\w\.)[a-z]{1,4}\b)")
_CAMEL_HUMP = re.compile(r"[A-Z](?<=[a-z].)")
_NAME = re.compile(r"(?<!\S)(?:https?://\S+|[\w.]{0,60}[a-z][A-Z][a-z]+[A-Z(]\S*|[^\s/]{0,60}/[^\s/]{0,60}/\S+)")


Features = Mapping[str, float]


@lru_cache(maxsize=4096)  # several miners ask about each clause
def features(clause: str) -> Features:
    """Its words and its shape. Their one value keeps a long clause from being surer just by its length."""
    plain = _without_names(clause)
    said = list(map(_token, words(plain)))
    core = words(gist(clause) if plain is clause else _without_names(gist(clause))) or [""]
    opening = list(map(_token, core[:2]))
    head = islice(filterfalse(FUNCTION_WORDS.__contains__, core), HEAD_WORDS)
    shapes = {
        "<question>": clause.rstrip().endswith("?"),
        "<lower>": clause[:1].islower(),
        "<formal>": clause[:1].isupper() and clause.endswith("."),
        "<order>": core[0] in VERBS,
        "<code>": _CODE.search(clause),
        "<identifier>": _IDENTIFIER.search(clause),
        "<path>": _PATH.search(clause),
    }
    found = [
        *said,
        *map(" ".join, pairwise(said)),
        *(f"head:{_token(word)}" for word in head),
        f"^{opening[0]}",
        f"^{' '.join(opening)}",
        f"{_token(core[-1])}$",
        f"<length{min(len(core).bit_length(), 6)}>",
        *filter(shapes.get, shapes),
    ]
    return dict.fromkeys(found, len(set(found)) ** -0.25)


def predict(weights: Features, found: Features) -> float:
    """A logistic regression, in log-odds."""
    return weights[BIAS] + sum(map(mul, map(weights.get, found, repeat(0.0)), found.values()))


def log_odds(share: float) -> float:
    share = min(max(share, 0.001), 0.999)
    return math.log(share / (1 - share))


def probability(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2


def _without_names(text: str) -> str:
    """A long name or path would outweigh what is said about it."""
    return _NAME.sub("foo", text) if "/" in text or _CAMEL_HUMP.search(text) else text


@lru_cache(maxsize=20_000)
def _token(word: str) -> str:
    return "0" if word[:1].isdigit() else stem(word)


# A softmax regression over the themes of the model-written examples, fitted by `training/themes.py`. A theme is only a
# name: it brings wordings of one lesson together, and never words a note.

WEIGHTS_FILE = "weights.npz"
WEIGHT_STEP = 1 / 8  # the weights are stored as whole multiples of this
MIN_THEME_PROBABILITY = 0.02
UNSEEN_COUNT = 8
MAX_COMMON_RARITY = 6.35


class Labels(NamedTuple):
    """Probabilities that sum to 1."""

    rule: float
    routine: float
    fact: float
    chore: float
    decision: float
    pasted: float
    none: float  # talk about the task at hand


class _Weights(NamedTuple):
    rows: dict[str, int]  # of each feature in the table
    table: NDArray[np.int8]  # a column for each class, of which the themes come first
    bias: NDArray[np.float64]
    class_labels: NDArray[np.float64]  # one-hot
    themes: list[str]
    examples: int
    counts: dict[str, int]  # how many of the examples hold each stem


@lru_cache(maxsize=4096)
def labels_of(clause: str) -> Labels:
    odds = (_class_odds(clause) @ _weights().class_labels).tolist()
    return Labels._make(map(truediv, odds, repeat(sum(odds))))


def themes_of(clause: str) -> dict[str, float]:
    """The probability of each theme that is at all likely."""
    themes, odds = _weights().themes, _class_odds(clause)
    shares = odds[: len(themes)] / odds.sum()
    likely = (shares >= MIN_THEME_PROBABILITY).nonzero()[0].tolist()
    return {themes[column]: round(shares.item(column), 3) for column in likely}


@lru_cache(maxsize=256)
def _class_odds(clause: str) -> NDArray[np.float64]:
    """Against the likeliest class."""
    weights, found = _weights(), features(clause)
    known = [row for row in map(weights.rows.get, found) if row is not None]
    summed = np.add.reduce(weights.table.take(known, axis=0), dtype=np.int32)
    logits = summed * (WEIGHT_STEP * next(iter(found.values()))) + weights.bias
    odds: NDArray[np.float64] = np.exp(logits - logits[logits.argmax()])
    return odds


def is_known_feature(feature: str) -> bool:
    return feature in _weights().rows


def is_common_word(stem: str) -> bool:
    return rarity(stem) <= MAX_COMMON_RARITY


@lru_cache(maxsize=20_000)
def rarity(stem: str) -> float:
    """Its inverse document frequency in the examples: about 3 for "test", and 8 for a name of the person's own."""
    weights = _weights()
    return math.log(weights.examples / (weights.counts.get(stem, 0) + UNSEEN_COUNT))


@cache
def _weights() -> _Weights:
    with files(__package__).joinpath(WEIGHTS_FILE).open("rb") as file:
        arrays = dict(np.load(file, allow_pickle=False))
    about = json.loads(arrays["about"].tobytes())
    # The file holds only the cells that aren't zero.
    table = np.zeros((len(about["features"]), len(about["class_labels"])), dtype=np.int8)
    table[np.repeat(np.arange(len(table)), arrays["sizes"]), arrays["columns"]] = arrays["values"]
    return _Weights(
        {feature: row for row, feature in enumerate(about["features"])},
        table,
        arrays["bias"].astype(np.float64),
        np.eye(len(Labels._fields))[list(map(Labels._fields.index, about["class_labels"]))],
        about["themes"],
        about["examples"],
        about["counts"],
    )
