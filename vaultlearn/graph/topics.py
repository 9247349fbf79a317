"""The tools, libraries, services and subsystems that a lesson is about, each under one spelling."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vaultlearn.model.lesson import Sighting
from vaultlearn.shell.programs import PLUMBING
from vaultlearn.text.words import FUNCTION_WORDS, word_set

MAX_TOPICS = 4
MAX_NAME_CHARS = 40
MAX_QUOTES_READ = 8
MIN_RECURRING_QUOTES = 3
MAX_OPENING_WORDS = 14

_CODE_SPAN = re.compile(r"`([^`]{1,300})`")
_COMMAND = re.compile(r"([a-z][a-z0-9-]{1,30}) +[a-z-]")
_LAST_STEP = ", then `"
_RUN_SCRIPT = re.compile(r"`(?:bun|npm|pnpm|yarn|mise) (?:run [^`]*+|[\w-]++:[^`]*+)`")
_MIXED_CASE = re.compile(r"(?<![A-Za-z0-9_/.-])(?:[A-Z][a-z0-9]{1,20}){2,5}+(?![A-Za-z0-9_/])")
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
    written: str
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
    opening = " ".join(statement.split()[:MAX_OPENING_WORDS])  # late in a long statement, a name is an aside
    found = (*named, *_known_in(opening), *_told_by_form(opening), *recurring)
    return distinct(name for name in found if len(name) <= MAX_NAME_CHARS)[:MAX_TOPICS]


def distinct(names: Iterable[str]) -> list[str]:
    """Each topic once, by its usual name."""
    by_key: dict[str, str] = {}
    for name in filter(_fold, names):
        by_key.setdefault(topic_key(name), _usual_name(name))
    return list(by_key.values())


def topic_key(name: str) -> str:
    """Equal for the spellings of one topic."""
    return _fold(_usual_name(name))


def other_spellings(name: str) -> list[str]:
    return [each.written for each in _table() if each.is_name and each.topic == name != each.written]


def _usual_name(name: str) -> str:
    known = _spellings().get(_fold(name))
    return known.topic if known and known.is_name else name.strip("` ")


def _known_in(text: str) -> Iterator[str]:
    for found in _any_spelling().finditer(text):
        known = _spellings().get(_fold(found[0]))
        if known and (not known.is_everyday_word or _stands_as_name(text, found.start())):
            yield known.topic


def _stands_as_name(text: str, start: int) -> bool:
    before = text[:start]
    if before.endswith("`") and before.count("`") % 2:
        return True
    return text[start].isupper() and text[start + 1 : start + 2].islower() and before.rstrip(" ")[-1:].isalnum()


def _told_by_form(statement: str) -> Iterator[str]:
    """A program that is run, a name in mixed case, or a folder of the source."""
    commands = (_COMMAND.match(span) for span in _CODE_SPAN.findall(statement))
    programs = [found[1] for found in commands if found and found[1] not in PLUMBING]
    mixed = [name for name in _MIXED_CASE.findall(statement) if not name.endswith(("Error", "Exception"))]
    names = (*programs, *mixed, *_SUBSYSTEM.findall(statement))
    return (name for name in names if name.casefold() not in _TOO_GENERAL | FUNCTION_WORDS - {"make", "go"})


def _fold(name: str) -> str:
    """Without case, separators or a plural's ending."""
    folded = re.sub(r"[\s_`/-]|(?<=\w)\.", "", name.casefold())
    return folded.removesuffix("s") if len(folded) > 4 or name.endswith("Rs") else folded


@cache
def _table() -> list[_Spelling]:
    table = []
    for line in Path(__file__).with_name("topics.txt").read_text(encoding="utf-8").splitlines():
        names, signs = ([] if line.startswith("#") else re.split(" = |, ", each) for each in line.partition(" | ")[::2])
        for each in filter(None, (*names, *signs)):
            table.append(_Spelling(each.rstrip("!"), names[0].rstrip("!"), each.endswith("!"), each in names))
    return table


@cache
def _spellings() -> dict[str, _Spelling]:
    return {_fold(each.written): each for each in _table()}


@cache
def _any_spelling() -> re.Pattern[str]:
    """The longest first, with any mark or none between its words, and never as part of a path or a longer name."""
    spellings = sorted((each.written.lower() for each in _table()), key=len, reverse=True)
    patterns = ("[ ./_-]?".join(map(re.escape, re.split(r"\b[ ./_-]", each))) for each in spellings)
    return re.compile(rf"(?<!\w)(?<!\w[./-])(?:{'|'.join(patterns)})s?(?![./-]?\w)", re.ASCII | re.IGNORECASE)
