"""Checks a model's wording against the logs, without trusting the model."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import FUNCTION_WORDS, content_words, stem, words

MAX_STATEMENT = 400
MAX_QUOTE = 300
PHRASE_WORDS = 3
SUPPORTED_SHARE = 0.2

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n| … ")
_ADDRESS = re.compile(r"://|^www\.|\w@\w{1,63}\.\w")
_LITERAL = re.compile(r"^--?[a-z]|^[~$/]|^\.\w|\w\.[a-z]{2}|[|=\\]|&&")
_AROUND = "`'\"“”‘’()[]<>,;:!?"


def cleaned(text: str, limit: int = MAX_STATEMENT) -> str:
    return shorten(redact(one_line(text[: 10 * MAX_STATEMENT])), limit)


def best_part(text: str, statement: str) -> str:
    """A short text whole, else its sentence nearest to the statement."""
    if len(text) <= MAX_QUOTE:
        return text
    wanted = content_words(statement)
    best = max(_SENTENCE_END.split(text), key=lambda sentence: len(wanted & content_words(sentence)))
    return shorten((best if wanted & content_words(best) else text).strip(), 2 * MAX_QUOTE)


def invents_address(statement: str, sources: Iterable[str]) -> bool:
    return _has_new(_ADDRESS, statement, sources)


def borrowed_words(statement: str, typed: Sequence[str], untrusted: Iterable[str]) -> set[str]:
    """The stems of the phrases that it shares with untrusted text, but for those that the person typed too."""
    phrases = _phrases(statement)
    shared = {word for text in untrusted for phrase in phrases & _phrases(text) for word in phrase}
    return shared - content_words(" ".join(typed))


def is_borrowed(borrowed: Collection[str]) -> bool:
    """One word is chance: the agent's prose and the tools' output are about the same things as the person's words."""
    return len(borrowed) > 1


def is_supported(statement: str, typed: Sequence[str]) -> bool:
    """Whether the person used a fair share of its words, and every flag, path and address in it."""
    said = content_words(statement)
    shared = said & content_words(" ".join(typed))
    return bool(shared) and len(shared) >= SUPPORTED_SHARE * len(said) and not _has_new(_LITERAL, statement, typed)


def _has_new(pattern: re.Pattern[str], statement: str, sources: Iterable[str]) -> bool:
    known = " ".join(sources).casefold()
    tokens = (token.rstrip(f"{_AROUND}.").lstrip(_AROUND) for token in statement.casefold().split())
    return any(pattern.search(token) and token not in known for token in tokens)


@lru_cache(maxsize=4096)
def _phrases(text: str) -> frozenset[tuple[str, ...]]:
    stems = [stem(word) for word in words(text) if word not in FUNCTION_WORDS]
    return frozenset(tuple(stems[start : start + PHRASE_WORDS]) for start in range(len(stems) - PHRASE_WORDS + 1))
