"""What the classifier sees of a clause: its word stems, their pairs, its opening and its shape."""

import re
from functools import lru_cache
from itertools import pairwise

from vaultlearn.mining.clauses import gist
from vaultlearn.mining.verbs import VERBS
from vaultlearn.text.words import FUNCTION_WORDS, stem, words

HEAD_WORDS = 3  # a request says what it is first, and gives its details after

_CODE = re.compile(r"`[^`]*`|https?://\S+")
_IDENTIFIER = re.compile(r"[a-z][A-Z]|\w_\w|\w\(\)")
_PATH = re.compile(r"\w/\w|\w\.[a-z]{1,4}\b")
_CAMEL_HUMP = re.compile(r"[A-Z](?<=[a-z].)")
_NAME = re.compile(r"(?<!\S)(?:https?://\S+|[\w.]{0,60}[a-z][A-Z][a-z]+[A-Z(]\S*|[^\s/]{0,60}/[^\s/]{0,60}/\S+)")


def essence(clause: str) -> str:
    """What is embedded. A long name or path would outweigh what is said about it."""
    return _without_names(gist(clause))


@lru_cache(maxsize=4096)  # several miners ask about each clause
def features(clause: str) -> frozenset[str]:
    said = [_token(word) for word in words(_without_names(clause))]
    core = words(essence(clause)) or [""]
    opening = [_token(word) for word in core[:2]]
    head = [_token(word) for word in core if word not in FUNCTION_WORDS][:HEAD_WORDS]
    shapes = {
        "question": clause.rstrip().endswith("?"),
        "lower": clause[:1].islower(),
        "formal": clause[:1].isupper() and clause.endswith("."),
        "order": core[0] in VERBS,
        "code": _CODE.search(clause),
        "identifier": _IDENTIFIER.search(clause),
        "path": _PATH.search(clause),
        f"length{min(len(core).bit_length(), 6)}": True,
    }
    found = {
        *said,
        *(f"{first} {second}" for first, second in pairwise(said)),
        *(f"head:{word}" for word in head),
        f"^{opening[0]}",
        f"^{' '.join(opening)}",
        f"{_token(core[-1])}$",
        *(f"<{name}>" for name, present in shapes.items() if present),
    }
    return frozenset(found)


def _without_names(text: str) -> str:
    return _NAME.sub("foo", text) if "/" in text or _CAMEL_HUMP.search(text) else text


@lru_cache(maxsize=20_000)
def _token(word: str) -> str:
    return "0" if word[:1].isdigit() else stem(word)
