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
_TOLD = re.compile(
    r"remember that (?!we |you |i )(?:\S+ ){1,6}(?:is|are) (?!not allowed|forbidden|banned)", re.IGNORECASE
)
_RECALLING = re.compile(r"(?:\bi|\byou|n'?t|not) remember\b", re.IGNORECASE)


def is_standing_order(clause: str) -> bool:
    """Most clauses with "always" or "never" describe a program. An order opens with the word, or says who."""
    return is_outright_order(clause) or bool(_STANDING.search(clause) and not _RECALLING.search(clause))


def is_outright_order(clause: str) -> bool:
    """One that leaves the classifier nothing to judge: "never edit…", "remember that…", "from now on…"."""
    said = words(gist(clause))
    if len(said) < 3 or clause.endswith("?"):
        return False
    if said[0] == "remember":
        return said[1] not in ("when", "how", "what", "we", "the")
    return (said[0] in ("always", "never") and said[1] in VERBS) or said[:3] == ["from", "now", "on"]


def is_told_fact(clause: str) -> bool:
    """As in "remember that staging is read-only", which has the words of a rule and only says how things are."""
    return bool(_TOLD.match(gist(clause)))
