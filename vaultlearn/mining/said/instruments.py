"""The tool, skill, model or repository that an order names as its means: "ask Gemini", "with /tidy", "see ../api".

Such orders are about different tasks, so their vectors are far apart, and only the name recurs.
"""

import re

from vaultlearn.mining.clauses import gist
from vaultlearn.mining.said.classifier import is_common_word
from vaultlearn.mining.verbs import VERBS
from vaultlearn.text.polarity import stance
from vaultlearn.text.words import FUNCTION_WORDS, stem, words

_MEANS = re.compile(
    r"\b(?:use|using|with|via|ask|according to|refer to) (?:the |a |our )?"
    r"[`@]?(?P<name>[/$]?[^\W\d][\w-]{1,40})(?![/.]\w)"
    r"|(?P<path>(?<![\w/.])(?:\.\./){1,3}[\w-]{1,40})",
    re.IGNORECASE,
)


def instrument_of(clause: str) -> str:
    """In lower case; empty where the clause is no order, or names nothing uncommon."""
    order = gist(clause)
    if next(iter(words(order[:20])), "") not in VERBS or stance(order).unwanted:
        return ""
    names = (found["name"] or found["path"] for found in _MEANS.finditer(order))
    return next((name.casefold().lstrip("/$") for name in names if name[0] in "/$." or _is_uncommon(name)), "")


def _is_uncommon(name: str) -> bool:
    return not all(word in FUNCTION_WORDS or is_common_word(stem(word)) for word in words(name))
