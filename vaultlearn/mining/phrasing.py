"""Turns one quote into a line for an instruction file, where that takes no guessing."""

import hashlib
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from vaultlearn.mining.clauses import CONDITION, gist
from vaultlearn.model.lesson import Lesson, Sighting
from vaultlearn.shell.programs import VERBS
from vaultlearn.text.terminal import shorten
from vaultlearn.text.words import content_words, overlap, sentences, word_set, words

MAX_WORDS = 32
TITLE_LENGTH = 60

_FRAME = re.compile(
    r"(?:from now on|going forward|in (?:the )?future|next time|as a rule|for future reference|fyi|important"
    r"|note(?: that|(?=:))|i told you(?: before| already)?(?: to| that)?|keep in mind(?: that)?"
    r"|remember(?: this| that| to)?|(?:don'?t|do not) forget to|make sure (?:to|you)"
    r"|(?:in|for) this (?:repo|repository|project|codebase))\b[\s,:]*",
    re.IGNORECASE,
)
_CLOSING_FRAME = re.compile(
    r",? (?:from now on|going forward|in (?:the )?future|next time|here|remember)\b(?=,|$)", re.I
)
_REWRITES = tuple(
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"^(?:we|you) (?:should ?n[o']?t|must not|mustn'?t) ", "don't "),
        (r"^(?:we|you) (?:should|must|need to|have to|want to) (?:also |just |really )?", ""),
        (r"^we (?=(?:always |never |only )?(?:use|prefer|keep|put|write|run)\b|always |never )", ""),
        (r"^(?:dont|do not) ", "don't "),
        (r"(?<=\w) (?:(?:for|on) (?:it|this|that|them|these)|then)$", ""),
    )
)
# Words that point at something in the conversation, which a later reader doesn't have.
_POINTING = re.compile(
    r"^(?:\S+ ){0,2}(?:it|them|that|they|its|it's|that's)\b|\b(?:these|those|above|there$"
    r"|this(?! (?:repo|project|machine|codebase|branch))"
    r"|once more\b|option \w\b|that one|make sure$|https?://|the (?:other|first|second|last|same) one)",
    re.IGNORECASE,
)
_NORM = re.compile(
    r"\w (?:should|must|belongs?|go(?:es)? in(?:to)?) |^(?:we don'?t|i prefer|i (?:always|never)) ", re.I
)
_PREDICATES = word_set(
    "is isnt are arent was were has doesnt still fails failed failing passes passed works seems looks"
)
_QUESTION = re.compile(r"^do (?:we|you|i)\b|\b(?:how|why|what) (?:would|should|do|does|can) (?:we|you|i)\b", re.I)
_ASKING = re.compile(
    r"^(?:\S+ ){0,3}(?<!how )(?<!why )(?:(?:can|could|would|will) (?:you|we|u)|please)\b", re.IGNORECASE
)
_OCCASION = re.compile(rf"^{CONDITION.pattern} [^,]{{3,80}}, |^first,? ", re.IGNORECASE)
_TRIGGER = re.compile(r"\b(?:when(?:ever)? (?:you |we )?|(?=before |after ))([^,.:;]{4,60})(?:[,.:;]|$)", re.IGNORECASE)
_ASIDE = re.compile(r"[:;(]| - | — |,? (?:because|since|so that|so|otherwise) |, (?!not |never )")


def as_instruction(quote: str) -> str:
    """Empty unless the quote is an order that stands alone."""
    text = _unframed(quote)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    first, second = [*words(_OCCASION.sub("", text)), "", ""][:2]
    is_verb = first in VERBS and second not in _PREDICATES  # "lint is failing" only reports
    is_order = is_verb or first in ("always", "never", "dont", "no") or (first == "only" and second in VERBS)
    is_norm = bool(_NORM.search(text)) and "?" not in quote
    is_question = _QUESTION.search(text) or (quote.endswith("?") and not _ASKING.search(quote))
    return sentence(text) if (is_order or is_norm) and not is_question and _stands_alone(text) else ""


def as_fact(quote: str) -> str:
    text = _unframed(quote)
    if "?" in quote or len(words(text)) < 4 or not _stands_alone(text):
        return ""
    return sentence(text)


def sentence(text: str) -> str:
    """With a capital and a full stop. A name such as `iOS` or `src/api` keeps its case."""
    first = text.split(" ", 1)[0]
    plain = first.replace("'", "").rstrip(",").isalpha() and first.islower()
    text = re.sub(r"\bi\b(?![.-]\w)", "I", text[0].upper() + text[1:] if plain else text)
    return text if text.endswith((".", "!", "?", "。", "！", "？")) else f"{text.rstrip(':,;')}."


def title_of(statement: str) -> str:
    """The statement without its reason or aside."""
    text = statement.strip("… ").rstrip(".。")
    head = next((text[: aside.start()] for aside in _ASIDE.finditer(text) if aside.start() >= 16), text)
    return shorten(head.replace("`", ""), TITLE_LENGTH).rstrip("…,")


def trigger_of(statement: str) -> str:
    found = _TRIGGER.search(statement)
    return found[1][0].lower() + found[1][1:] if found else ""


def _unframed(quote: str) -> str:
    text = gist(quote).replace("’", "'")
    while frame := _FRAME.match(text):
        text = gist(text[frame.end() :])
    return _CLOSING_FRAME.sub("", text)


def _stands_alone(text: str) -> bool:
    order = next(iter(sentences(text)), "")  # an exception after it may point back at it
    return bool(content_words(text)) and 2 <= len(words(text)) <= MAX_WORDS and not _POINTING.search(order)


def has_stock_wording(lesson: Lesson) -> bool:
    """Whether release 0.2 took its statement from a list, and the person never said it. Only digests of that remain."""
    opening = lesson.statement.partition(". ")[0].removesuffix(".")
    if hashlib.sha256(opening.encode(errors="replace")).hexdigest()[:11] not in _stock_digests():
        return False
    return not any(content_words(opening) <= content_words(sighting.quote) for sighting in lesson.evidence)


@cache
def _stock_digests() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("stock_digests.txt").read_text(encoding="ascii").split())


def own_wording(evidence: Sequence[Sighting]) -> str:
    """The most typical of the person's quotes that stands alone as an instruction, if any does."""
    quotes = [sighting.quote for sighting in evidence if sighting.role == "person"]
    return max(
        filter(None, map(as_instruction, reversed(quotes))),
        key=lambda statement: sum(overlap(content_words(statement), content_words(quote)) for quote in quotes),
        default="",
    )
