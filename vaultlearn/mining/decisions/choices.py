"""The first pass: the turns of a session that settle a design, each with the talk that led to it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from vaultlearn.mining.clauses import clauses
from vaultlearn.mining.decisions.odds import (
    REVERSING,
    chore_odds,
    clause_odds,
    is_hopeless,
    pick_odds,
    setting_odds,
    turn_odds,
)
from vaultlearn.mining.decisions.offers import Option, is_reference, offered, picked
from vaultlearn.mining.quoting import is_pasted, last_reply, passage, sighting_of
from vaultlearn.mining.said.cues import Exchange, exchanges, last_act
from vaultlearn.model.lesson import Sighting
from vaultlearn.model.session import Event, Session, ToolCall, Turn
from vaultlearn.text.terminal import shorten

NOTICED_FROM = 1.4  # in log-odds. Below `history.LISTED_FROM`, a choice can only repeat or reverse a listed one.
REVERSAL_NOTICED_FROM = 0.0
MAX_CLAUSES = 14
OFFER_REACH = 3  # turns, since people ask about the options before they pick
SHORT_REPLY, DISCUSSION_LENGTH = 80, 500
MAX_FILES = 5
MAX_QUESTION = 300


class Choice(Struct, frozen=True, omit_defaults=True):
    sighting: Sighting  # the deciding clause with its neighbours
    clause: str
    odds: float
    discussion: str = ""  # the end of the agent's last reply, where that was long enough to have a subject
    asked: str = ""  # what the person had asked before
    options: tuple[Option, ...] = ()
    chosen: Option | None = None
    built: tuple[str, ...] = ()  # the files that the agent had just edited
    changed: tuple[str, ...] = ()  # those that it edited next


class _Talk(NamedTuple):
    """What went before a turn."""

    asked: list[str]  # the clauses of the person's last turn
    reply: str


def notice(session: Session) -> list[Choice]:
    return list(_choices(session))


def _choices(session: Session) -> Iterator[Choice]:
    talks: list[_Talk] = []
    previous: list[str] = []
    for exchange in exchanges(session):
        reply = last_reply(exchange.before)
        talks.append(_Talk(previous, reply.text if reply else ""))
        if said := _clauses_of(exchange.turn):
            if choice := _choice(session, exchange, said, talks[-OFFER_REACH:]):
                yield choice
            previous = said


def _choice(session: Session, exchange: Exchange, said: list[str], talks: Sequence[_Talk]) -> Choice | None:
    by_reference = any(map(is_reference, said))
    talk, options, chosen = _resolve(said, talks) if by_reference else (talks[-1], [], None)
    if not chosen and is_hopeless(said):
        return None
    odds = pick_odds(said, chosen, options) if chosen else turn_odds(said)
    odds += setting_odds(exchange, talks[-1].asked)
    may_reverse = odds >= REVERSAL_NOTICED_FROM and any(map(REVERSING.search, said))
    if (odds < NOTICED_FROM and not may_reverse) or is_pasted(said):
        return None
    if not by_reference:
        talk, options, chosen = _resolve(said, talks[-1:])
    place = max(range(len(said)), key=lambda n: (bool(chosen) and is_reference(said[n]), clause_odds(said[n])))
    decided = chosen.label if chosen else said[place]
    quote = passage(exchange.turn.text, said[max(0, place - 1) : place + 3])
    return Choice(
        sighting_of(session, exchange.turn, quote, last_act(exchange.before)),
        clause=said[place],
        odds=round(odds + chore_odds(decided), 2),
        discussion=talk.reply[-DISCUSSION_LENGTH:] if len(talk.reply) > SHORT_REPLY else "",
        asked=shorten(" ".join(talk.asked), MAX_QUESTION),
        options=tuple(options),
        chosen=chosen,
        built=_edited(exchange.before),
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
