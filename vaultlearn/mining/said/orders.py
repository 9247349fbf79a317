"""Words that say outright that something holds from now on."""

import re

from vaultlearn.mining.clauses import gist
from vaultlearn.mining.verbs import VERBS
from vaultlearn.text.words import words

_STANDING = re.compile(
    r"\b(?:from now on|going forward|in (?:the )?future|next time|as a rule|for future reference|i told you"
    r"|how many times|keep in mind|remember(?: this| that|:|,)|(?:don'?t|do not) ever|every time you|whenever you"
    r"|(?:we|you(?: should| must)?) (?:always|never|only ever)|(?:in|for) this (?:repo|repository|project|codebase))\b",
    re.IGNORECASE,
)
_RECALLING = re.compile(r"\b(?:i|you|n'?t|not) remember\b", re.IGNORECASE)


def is_standing_order(clause: str) -> bool:
    """Most clauses with "always" or "never" describe a program. An order opens with the word, or says who."""
    first, second = [*words(gist(clause)), "", ""][:2]
    if first in ("always", "never") and second in VERBS:
        return True
    return first == "remember" or bool(_STANDING.search(clause) and not _RECALLING.search(clause))
