"""Cuts a typed turn into clauses that each ask or tell one thing."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from vaultlearn.mining.pasted import own_paragraphs
from vaultlearn.mining.verbs import NOUNLIKE, VERBS
from vaultlearn.text.words import words

MAX_CLAUSE = 300
RUN_ON_LENGTH = 100

_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<!\.\.)\s+|(?<=[。！？])")
_JOINT = re.compile(r"(?:[,;] (?:and |but |so )?| and )(?:then |also |afterwards |maybe |please ){0,3}| then ", re.I)
_RUN_ON = re.compile(
    r"(?:, (?:and |but |so |then |also )?|: | and | but | <- )"
    r"(?=(?:i|i'm|we|it|it's|this|there|they|why|can|could|is|are|do|does|don't|doesn't|maybe|let's) )",
    re.IGNORECASE,
)
_DICTATION = re.compile(
    r"\b(?:(?:claude|agents?|gemini|skill)[. ]md|memory|instructions?(?: file)?|rules file)\b`?(?: [\w']+){0,4}?"
    r"(?P<joint> that |: )(?=\S+ \S+ \S)",
    re.IGNORECASE,
)
_RECALLED = re.compile(r"\b(?:said|says|wrote|written|states)\b", re.IGNORECASE)
_CONDITION = re.compile(r"\b(?:if|when|whenever|before|after|once|unless|while)\b", re.IGNORECASE)
_REQUEST = re.compile(r"(?:(?:can|could) (?:you|we)|let'?s)\b", re.IGNORECASE)
# After one of these, the rest of the sentence depends on it.
_GOVERNING = re.compile(r"\b(?:never|always|not|don'?t|if|when|whenever|unless|should|why|how|what|which)\b", re.I)
_OBJECT_START = frozenset({"a", "an", "the", "it", "them", "this", "that", "all", "everything", "your"})
_FILLER = re.compile(
    r"(?:(?:ok(?:ay)?|yes|yeah|yep|sure|great|good|nice|cool|perfect|thanks|hmm*|ah|oh|ugh|well|so|and|but|also|now"
    r"|then|next|again|btw|actually|please|pls|maybe|just|alright|lgtm|looks good|go ahead|finally|hey|nope|ideally)"
    r"\b(?![-/'’])[\s,.!:;-]*|(?:no|wait|stop|wrong|right|sorry)\s?[,.!:;—-]+\s*"
    r"|no (?=(?:use|we|always|never|don'?t|you|just|please|i)\b)"
    r"|(?:can|could|would|will) (?:you|we|u) |let['’]?s |let us |i(?: want| need|['’]?d like| would like) you to "
    r"|i (?:think|guess|feel like) )",
    re.IGNORECASE,
)
_TRAILING = re.compile(r"(?<![, ])[, ]+(?:please|pls|thanks|too|as well|again|now|for me)$", re.IGNORECASE)


def clauses(text: str) -> list[str]:
    """Verbatim parts of a turn, without what was pasted into it."""
    return [clause for paragraph in own_paragraphs(text) for clause in paragraph_clauses(paragraph)]


@lru_cache(maxsize=1024)  # several miners ask about each turn
def paragraph_clauses(lines: tuple[str, ...]) -> tuple[str, ...]:
    parts: Iterable[str] = lines
    for split in (sentences, _dictated, _thoughts, _requests):
        parts = [piece for part in parts for piece in split(part)]
    return tuple(part.strip()[:MAX_CLAUSE] for part in parts if any(map(str.isalpha, part)))


def sentences(line: str) -> list[str]:
    bullet = _BULLET.match(line)
    return [sentence for sentence in _SENTENCE_END.split(line[bullet.end() if bullet else 0 :]) if sentence]


@lru_cache(maxsize=4096)
def gist(clause: str) -> str:
    """A clause without its greeting and politeness: "ok, can you commit please?" is "commit"."""
    start = 0
    while filler := _FILLER.match(clause, start):
        start = filler.end()
    return _TRAILING.sub("", " ".join(clause[start:].split()).rstrip(" .!?:,;"))


def _dictated(sentence: str) -> tuple[str, ...]:
    """Splits "add to AGENTS.md that we use tabs" into the request and the rule."""
    found = _DICTATION.search(sentence[:MAX_CLAUSE])
    if not found:
        return (sentence,)
    frame, rule = sentence[: found.start("joint")], sentence[found.end() :]
    return (rule,) if _RECALLED.search(frame) else (frame, rule)


def _thoughts(sentence: str) -> Iterator[str]:
    """Splits a run-on sentence where a new subject or question begins. A condition stays with what follows it."""
    start = 0
    for joint in _RUN_ON.finditer(sentence if len(sentence) > RUN_ON_LENGTH else ""):
        before = sentence[start : joint.start()]
        if len(before) > 20 and _is_balanced(before) and not _CONDITION.match(gist(before[:60])):
            yield before
            start = joint.end()
    yield sentence[start:]


def _is_balanced(text: str) -> bool:
    return not (text.count("`") % 2 or text.count('"') % 2 or text.count("(") > text.count(")"))


def _requests(sentence: str) -> Iterator[str]:
    """Splits "rebase, then open a PR", and leaves "never commit and push" whole."""
    start = 0
    for joint in _JOINT.finditer(sentence[:MAX_CLAUSE]):
        before, after = sentence[start : joint.start()], sentence[joint.end() :]
        if not _is_balanced(before) or not gist(before):
            continue
        if _REQUEST.match(after) or (_opens_order(gist(before)) and _opens_order(after, strict=True)):
            if _GOVERNING.search(gist(before)) and not _REQUEST.match(after):
                continue
            yield before
            start = joint.end()
    yield sentence[start:]


def _opens_order(text: str, *, strict: bool = False) -> bool:
    first, second = [*words(text[:40]), "", ""][:2]
    return first in VERBS and not (strict and first in NOUNLIKE and second not in _OBJECT_START)
