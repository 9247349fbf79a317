"""The tools, libraries, services and subsystems that a lesson is about, each under one spelling."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from vaultlearn.model.lesson import Sighting
from vaultlearn.shell.programs import PLUMBING
from vaultlearn.text.words import FUNCTION_WORDS, word_set

MAX_TOPICS = 4
MAX_NAME_CHARS = 40
MAX_QUOTES_READ = 8
MAX_NAME_WORDS = 3
MIN_RECURRING_QUOTES = 3
MAX_OPENING_WORDS = 14

_TOKEN = re.compile(r"\.?[A-Za-z0-9_]++(?:[./-][A-Za-z0-9_]++)*+")
_CODE_SPAN = re.compile(r"`([^`]{1,300})`")
_COMMAND = re.compile(r"([a-z][a-z0-9-]{1,30}) +[a-z-]")
_LAST_STEP = ", then `"
_RUN_SCRIPT = re.compile(r"`(?:bun|npm|pnpm|yarn|mise) (?:run [^`]*+|[\w-]++:[^`]*+)`")
_MIXED_CASE = re.compile(r"(?<![A-Za-z0-9_/.-])(?:[A-Z][a-z0-9]{1,20}){2,5}+(?![A-Za-z0-9_/])")
_PACKAGE = re.compile(r"(?<![\w/])@[a-z][\w-]{0,40}/([a-z][\w-]{2,40})")
_SUBSYSTEM = re.compile(
    r"(?<![\w-])(?:(?:src|lib|packages|apps|crates|services|plugins|modules|internal|pkg|cmd)/)++([a-z][\w-]{2,40})/"
)
# Every project has these, so two notes that share one have nothing in common.
_TOO_GENERAL = word_set("""
    api app bin build cli client code common components config core dist docs git helpers lib main scripts server shared
    sudo env sh src test tests tools types utils web claude agent error import from const func return class async await
    unknown invalid missing permission unable unexpected failed
""")


class _Spelling(NamedTuple):
    topic: str
    is_everyday_word: bool
    is_name: bool  # and not only a sign of the topic


def topics_of(statement: str, quotes: Sequence[Sighting], named: Iterable[str] = ()) -> list[str]:
    """Those that a miner or the judge named, those in the statement, and those in most of several quotes."""
    read = [sighting for sighting in quotes if sighting.role != "tool"][-MAX_QUOTES_READ:]
    # A list of steps is not about each tool that it uses, nor a script about its runner, nor a choice about its rivals.
    statement = (_CODE_SPAN if _LAST_STEP in statement else _RUN_SCRIPT).sub("", statement).partition(" over “")[0]
    in_quotes = Counter(topic for sighting in read for topic in distinct(_known_in(sighting.quote)))
    recurring = (topic for topic, count in in_quotes.items() if count >= max(MIN_RECURRING_QUOTES, 0.7 * len(read)))
    # Late in a long statement, a name that comes only once is an aside.
    mentions = Counter(_known_in(statement)) | Counter(_told_by_form(statement))
    opening = " ".join(statement.split()[:MAX_OPENING_WORDS])
    leading = (*_known_in(opening), *_told_by_form(opening))
    found = (*named, *leading, *(name for name, count in mentions.items() if count > 1), *recurring)
    return distinct(name for name in found if len(name) <= MAX_NAME_CHARS)[:MAX_TOPICS]


def distinct(names: Iterable[str]) -> list[str]:
    """Each topic once, by its usual name."""
    by_key: dict[str, str] = {}
    for name in filter(_fold, names):
        known = _spellings().get(_fold(name))
        by_key.setdefault(topic_key(name), known.topic if known and known.is_name else name.strip("` "))
    return list(by_key.values())


def topic_key(name: str) -> str:
    """Equal for the spellings of one topic."""
    known = _spellings().get(_fold(name))
    return _fold(known.topic if known and known.is_name else name)


@cache
def other_spellings(name: str) -> list[str]:
    return next((others for topic, others, _ in _table() if topic.rstrip("!") == name), [])


def _known_in(text: str) -> Iterator[str]:
    tokens = list(_TOKEN.finditer(text))
    position = 0
    while position < len(tokens):
        start, length = tokens[position].start(), 1
        for count in range(min(MAX_NAME_WORDS, len(tokens) - position), 0, -1):
            written = text[start : tokens[position + count - 1].end()]
            known = _spellings().get(_fold(written)) if count == 1 or _is_phrase(written) else None
            if known and (not known.is_everyday_word or _stands_as_name(text, start)):
                length = count
                yield known.topic
                break
        position += length


def _is_phrase(written: str) -> bool:
    """Two words are looked up only as two words: "my sql" and "git lab" are seldom meant as one."""
    return written.casefold().removesuffix("s") in _phrases()


def _stands_as_name(text: str, start: int) -> bool:
    before = text[:start]
    if before.endswith("`") and before.count("`") % 2:
        return True
    return text[start].isupper() and text[start + 1 : start + 2].islower() and before.rstrip(" ")[-1:].isalnum()


def _told_by_form(statement: str) -> Iterator[str]:
    """A program that is run, a name in mixed case, a scoped package, or a folder of the source."""
    commands = (_COMMAND.match(span) for span in _CODE_SPAN.findall(statement))
    programs = [found[1] for found in commands if found and found[1] not in PLUMBING]
    mixed = [name for name in _MIXED_CASE.findall(statement) if not name.endswith(("Error", "Exception"))]
    names = (*programs, *mixed, *_PACKAGE.findall(statement), *_SUBSYSTEM.findall(statement))
    return (name for name in names if name.casefold() not in _TOO_GENERAL | FUNCTION_WORDS - {"make", "go"})


@lru_cache(maxsize=20_000)
def _fold(name: str) -> str:
    """Without case, separators or a plural's ending."""
    folded = re.sub(r"[\s_`/-]|(?<=\w)\.", "", name.casefold())
    return folded.removesuffix("s") if len(folded) > 4 or name.endswith("Rs") else folded


@cache
def _table() -> list[tuple[str, list[str], list[str]]]:
    rows = []
    for line in Path(__file__).with_name("topics.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            names, _, signs = line.partition(" | ")
            topic, _, others = names.partition(" = ")
            rows.append((topic, others.split(", ") if others else [], signs.split(", ") if signs else []))
    return rows


@cache
def _spellings() -> dict[str, _Spelling]:
    return {
        _fold(spelling.rstrip("!")): _Spelling(topic.rstrip("!"), spelling.endswith("!"), spelling not in signs)
        for topic, others, signs in _table()
        for spelling in (topic, *others, *signs)
    }


@cache
def _phrases() -> frozenset[str]:
    spellings = (spelling for topic, others, signs in _table() for spelling in (topic, *others, *signs))
    return frozenset(spelling.casefold().removesuffix("s") for spelling in spellings if " " in spelling)
