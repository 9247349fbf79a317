"""The options that an agent laid out, and the one that the person then picked."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from vaultlearn.mining.clauses import gist, sentences
from vaultlearn.mining.quoting import without_emphasis
from vaultlearn.text.terminal import shorten
from vaultlearn.text.words import content_words

MAX_LABEL = 160

_NAMED = re.compile(r"[#\s>-]{0,8}(?:option|approach|alternative) ([1-9a-d])\b(?: \([^)]{1,30}\))?\s?[:.)—–-]\s*", re.I)
_NUMBERED = re.compile(r"[#\s(]{0,5}([1-9]|[A-Da-d])[.):]\s+")
_INLINE = re.compile(r"(?<=[.:;?] )(?=(?:Option|Approach) [1-9A-D]\b ?[:(—–-])")
_CHOOSING = re.compile(
    r"\b(?:options?|approaches|alternatives?|ways|choices?|either|prefer|which|we (?:could|can)|recommend\w*)\b", re.I
)
_NAMING = re.compile(r"\b(?:approaches|alternatives|designs)\b", re.IGNORECASE)
_RECOMMENDED = re.compile(
    r"\b(?:recommend\w*|i['’]?d (?:go with|pick|choose))\b[^.\n]{0,30}?\b([1-9]|(?-i:[A-D]))\b", re.I
)
_LABEL_END = re.compile(r" [—–-] |[:.;] |,? but ")
_DRAWBACK = re.compile(
    r"\b(?:but|however,?|cons?:|downsides?(?::| is)|drawbacks?(?::| is)|trade-?offs?:) ([^\n]{4,200})", re.I
)

_ASIDES = content_words("better simple simplest quick quickest alternatively")
_ORDINALS = {"first": 0, "former": 0, "second": 1, "third": 2, "fourth": 3, "last": -1, "latter": -1}
_MARK = r"#?(?P<mark>[1-9]|(?-i:[A-D]))(?![\w%]|[.,-]\d)"
_ENDS_PICK = (
    r"(?=\s*(?:$|[,.!:;)—–-]|(?:and|but|please|then|because|since|is|it is|sounds|seems|looks|for now|with)\b))"
)
_PICKS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?:option|approach|alternative|variant|number) #?(?P<mark>[1-9a-d])\b",
        rf"(?:^|\b(?:do|with|for|take|pick|choose|prefer|like|use) +){_MARK}{_ENDS_PICK}",
        rf"\bthe (?P<ordinal>{'|'.join(_ORDINALS)})(?: (?:one|option|approach|variant|idea)\b|{_ENDS_PICK})",
    )
)
_MAY_REFER = re.compile(rf"[1-9A-D]\b| [a-d]\b|recommend|suggestion|{'|'.join(_ORDINALS)}")
_DEFERRING = re.compile(r"\b(?:your (?:recommendation|suggestion)|(?:as|what) you recommend|the recommended)", re.I)
_REFUSING = re.compile(r"\b(?:not|don['’]?t|doesn['’]?t|won['’]?t|can['’]?t|never|skip|instead of|rather than)\b", re.I)
_PHRASE_END = re.compile(r"[,;]| - | but | because | since ")
_CHOSEN_BY_NAME = re.compile(
    r"\b(?:go (?:with|for)|use|take|pick|prefer|choose|(?:switch|migrate|stick) (?:to|with)) ", re.I
)


class Option(Struct, frozen=True, omit_defaults=True):
    mark: str  # "2" or "b"
    label: str
    drawback: str = ""  # as the agent put it
    recommended: bool = False
    named: bool = False  # called an option or an approach, and not just numbered


class _List(NamedTuple):
    items: dict[str, list[str]]  # the lines under each mark
    lead: str
    after: list[str]

    @property
    def invites_a_choice(self) -> bool:
        return any(_CHOOSING.search(line) for line in (self.lead, *self.after[:1], *self.after[-1:]))


def offered(reply: str) -> list[Option]:
    """The last list of alternatives in a reply. A list of steps or findings is none."""
    text = _INLINE.sub("\n", without_emphasis(reply))
    lines = [line for line in text.splitlines() if line.strip()]
    named = _lists(lines, _NAMED)
    lists = named or [run for run in _lists(lines, _NUMBERED) if run.invites_a_choice]
    if not lists:
        return []
    is_named = bool(named or _NAMING.search(lists[-1].lead))
    advice = _RECOMMENDED.search(text)
    favourite = advice[1].lower() if advice else ""
    return [_option(mark, item, favourite, is_named) for mark, item in lists[-1].items.items()]


def picked(clauses: Sequence[str], options: Sequence[Option]) -> Option | None:
    """The one option that these clauses choose, by its number, its place, its name or the agent's advice."""
    phrases = [
        gist(phrase)
        for clause in clauses
        if not clause.endswith("?") or _PICKS[1].match(gist(clause))
        for phrase in _PHRASE_END.split(clause)
        if not _REFUSING.search(phrase)
    ]
    for find in (_by_reference, _by_name):
        if found := [option for phrase in phrases for option in find(phrase, options)]:
            return found[0]
    return None


def is_reference(clause: str) -> bool:
    if not _MAY_REFER.search(clause):
        return False
    return any(pick.search(gist(clause)) for pick in _PICKS) or bool(_DEFERRING.search(clause))


def _by_reference(phrase: str, options: Sequence[Option]) -> list[Option]:
    if re.search(r"\b[1-9] ?(?:and|\+|&) ?[1-9]\b", phrase):  # several items of a list, so they weren't alternatives
        return []
    if _DEFERRING.search(phrase):
        return [option for option in options if option.recommended]
    for pick in _PICKS:
        if found := pick.search(phrase):
            if ordinal := found.groupdict().get("ordinal"):
                return list(options[_ORDINALS[ordinal.lower()] :][:1])
            return [option for option in options if option.mark == found["mark"].lower()]
    return []


def _by_name(phrase: str, options: Sequence[Option]) -> list[Option]:
    choosing = _CHOSEN_BY_NAME.search(phrase)
    named = content_words(phrase[choosing.end() :]) if choosing else frozenset()
    shared = [len(named & content_words(option.label)) for option in options]
    best = max(shared, default=0)
    return [options[shared.index(best)]] if best and shared.count(best) == 1 and 2 * best >= len(named) else []


def _lists(lines: Sequence[str], opening: re.Pattern[str]) -> list[_List]:
    """Each run of two items or more."""
    runs: list[_List] = []
    for place, line in enumerate(lines):
        found = opening.match(line)
        if found and line[found.end() :].strip():
            mark = found[1].lower()
            if not runs or mark <= max(runs[-1].items):
                runs.append(_List({}, lines[place - 1] if place else "", []))
            runs[-1].items[mark] = [line[found.end() :].strip()]
            runs[-1].after.clear()
        elif runs and line.startswith((" ", "-", "Pro", "Con")) and not runs[-1].after:
            runs[-1].items[max(runs[-1].items)].append(line)
        elif runs:
            runs[-1].after.append(line)
    return [run for run in runs if len(run.items) > 1]


def _option(mark: str, lines: Sequence[str], favourite: str, named: bool) -> Option:
    head = re.sub(r" ?\(recommended\)", "", lines[0], flags=re.IGNORECASE)
    label = next(
        (head[: end.start()] for end in _LABEL_END.finditer(head) if content_words(head[: end.start()]) - _ASIDES), head
    )
    drawback = _DRAWBACK.search("\n".join(lines))
    return Option(
        mark,
        shorten(label.rstrip(".:?"), MAX_LABEL),
        sentences(drawback[1])[0].rstrip(".") if drawback and sentences(drawback[1]) else "",
        mark == favourite or head != lines[0],
        named,
    )
