"""The turns of a session that settle a design, each with the options that the agent had laid out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from vaultlearn.mining.clauses import clauses, gist
from vaultlearn.mining.decisions.score import MIN_LISTED_ODDS, clause_odds, setting_odds, takes_position, turn_odds
from vaultlearn.mining.miner import is_pasted, last_reply, passage, sighting_of, without_emphasis
from vaultlearn.mining.turns import Exchange, exchanges, last_act
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.session import Event, Session, ToolCall, Turn
from vaultlearn.text.terminal import shorten
from vaultlearn.text.words import content_words, sentences

MAX_LABEL = 160
MAX_CLAUSES = 14
OFFER_REACH = 3  # turns, since people ask about the options before they pick
MAX_FILES = 5
MAX_QUESTION = 300
NAMED_WEIGHT = 0.7  # in log-odds. People pick chores from most lists, but not from a list of "options".
MIN_REVERSAL_ODDS = 0.0

_NAMED = re.compile(r"[#\s>-]{0,8}(?:option|approach|alternative) ([1-9a-d])\b(?: \([^)]{1,30}\))?\s?[:.)—–-]\s*", re.I)
_NUMBERED = re.compile(r"[#\s(]{0,5}([1-9]|[A-Da-d])[.):]\s+")
_INLINE = re.compile(r"(?<=[.:;?] )(?=(?:Option|Approach) [1-9A-D]\b ?[:(—–-])")
_CHOOSING = re.compile(
    r"\b(?:options?|approaches|alternatives?|ways|choices?|either|prefer|which|we (?:could|can)|recommend\w*)\b", re.I
)
_RECOMMENDED = re.compile(
    r"\b(?:recommend\w*|i['’]?d (?:go with|pick|choose))\b[^.\n]{0,30}?\b([1-9]|(?-i:[A-D]))\b", re.I
)
_LABEL_END = re.compile(r" [—–-] |[:.;] |,? but ")
_DRAWBACK = re.compile(
    r"\b(?:but|however,?|cons?:|downsides?(?::| is)|drawbacks?(?::| is)|trade-?offs?:) ([^\n]{4,200})", re.I
)
_PRAISE = re.compile(r" ?(?:\((?:recommended|simplest|easiest|best|preferred)\)|[✅⭐].*)", re.IGNORECASE)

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
REVERSING = re.compile(
    r"\b(?:changed my mind|second thought|change (?:in|of) plans?|(?:go|switch|move|going) back|revert\w*|after all"
    r"|scrap|was (?:a mistake|wrong)|didn['’]?t work|(?:switch|migrate|move) (?:\S+ ){0,4}from)\b"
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
    advice = _RECOMMENDED.search(text)
    favourite = advice[1].lower() if advice else ""
    return [_option(mark, item, favourite, bool(named)) for mark, item in lists[-1].items.items()]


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
    head = _PRAISE.sub("", lines[0]) or lines[0]
    openings = (head[: end.start()] for end in _LABEL_END.finditer(head))
    label = next((opening for opening in openings if content_words(opening) - _ASIDES), head)
    drawback = _DRAWBACK.search("\n".join(lines))
    return Option(
        mark,
        shorten(label.rstrip(".:?"), MAX_LABEL),
        sentences(drawback[1])[0].rstrip(".") if drawback and sentences(drawback[1]) else "",
        mark == favourite or "(recommended)" in lines[0].lower(),
        named,
    )


class Choice(Struct, frozen=True, omit_defaults=True):
    sighting: Sighting  # the deciding clause with its neighbours
    clause: str
    odds: float
    asked: str = ""  # what the person had asked before
    options: tuple[Option, ...] = ()
    chosen: Option | None = None
    changed: tuple[str, ...] = ()  # the files that the agent edited next


class _Talk(NamedTuple):
    """What went before a turn."""

    asked: list[str]  # the clauses of the person's last turn
    reply: str


def extract_choices(session: Session) -> list[Choice]:
    choices: list[Choice | None] = []
    previous: list[str] = []
    talks: list[_Talk] = []
    for exchange in exchanges(session):
        reply = last_reply(exchange.before)
        talks.append(_Talk(previous, reply.text if reply else ""))
        if said := _clauses_of(exchange.turn):
            choices.append(_choice(session, exchange, said, talks[-OFFER_REACH:]))
            previous = said
    return list(filter(None, choices))


def _choice(session: Session, exchange: Exchange, said: list[str], talks: Sequence[_Talk]) -> Choice | None:
    """One that is too unlikely to be listed is kept only if it may reverse another."""
    references = list(filter(is_reference, said))
    talk, options, chosen = _resolve(said, talks) if references else (talks[-1], [], None)
    if not (chosen or takes_position(said)):
        return None
    clause = max(references if chosen else said, key=clause_odds)
    odds = setting_odds(exchange, talks[-1].asked)
    if chosen:
        odds += turn_odds([*said, f"go with {chosen.label}"], chosen.label) + NAMED_WEIGHT * chosen.named
    else:
        odds += turn_odds(said, clause)
    may_reverse = odds >= MIN_REVERSAL_ODDS and REVERSING.search(" ".join(said).lower())
    if (odds < MIN_LISTED_ODDS and not may_reverse) or is_pasted(said):
        return None
    if not references:
        talk, options, chosen = _resolve(said, talks[-1:])
    place = said.index(clause)
    quote = passage(exchange.turn.text, said[max(0, place - 1) : place + 3])
    return Choice(
        sighting_of(session, exchange.turn, quote, last_act(exchange.before)),
        clause=clause,
        odds=round(odds, 2),
        asked=shorten(" ".join(talk.asked), MAX_QUESTION),
        options=tuple(options),
        chosen=chosen,
        changed=_edited(exchange.after),
    )


def _clauses_of(turn: Turn) -> list[str]:
    if turn.how in ("command", "answer"):  # these belong to their task
        return []
    is_bare_number = turn.text.rstrip(".)").isdigit()
    return [turn.text] if is_bare_number else clauses(turn.text)[:MAX_CLAUSES]


def _resolve(said: Sequence[str], talks: Sequence[_Talk]) -> tuple[_Talk, list[Option], Option | None]:
    """The latest offer, if the turn picks from it. Without a pick, no list is known to have been the alternatives."""
    for talk in reversed(talks):
        if options := offered(talk.reply):
            if chosen := picked(said, options):
                return talk, options, chosen
            break
    return talks[-1], [], None


def _edited(events: Sequence[Event]) -> tuple[str, ...]:
    calls = (event for event in events if isinstance(event, ToolCall) and event.action == "edit")
    names = (re.split(r"[/\\]", path)[-1] for call in calls if call.outcome in ("ok", "unknown") for path in call.paths)
    return tuple(dict.fromkeys(names))[:MAX_FILES]
