"""What the log knows about a turn beyond its words: what led to it, and what came of it."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from vaultlearn.model.session import Event, Interruption, Reply, Session, ToolCall, Turn
from vaultlearn.text.terminal import one_line, shorten

Cue = Literal["stopped", "owned", "redone", "recorded", "talk"]

_OWNING = re.compile(
    r"you(?:['’]re| are) (?:\w+ )?right|sorry|apolog|my (?:mistake|bad|fault)|i should(?:n['’]t| not)? have"
    r"|good (?:catch|point|call)|fair (?:point|enough)|agreed|from now on|going forward|noted",
    re.IGNORECASE,
)
_INSTRUCTION_FILE = re.compile(r"(?:claude|agents|gemini|skill|copilot-instructions)\.md$|[/\\]memory[/\\]", re.I)
# The topic of a request that the agent answers with this command. The first that matches is the furthest step.
_DEEDS = {
    "merge-pr": "gh pr merge", "open-pr": "gh pr create", "rebase-on-main": "git rebase",
    "commit-and-push": "git push", "commit": "git commit",
}  # fmt: skip
_PAST = {"shell": "ran", "read": "read", "edit": "edited", "search": "searched for", "web": "fetched"}


class Exchange(NamedTuple):
    """A turn, with the agent's events since the turn before it and until the turn after it."""

    before: Sequence[Event]
    turn: Turn
    after: Sequence[Event]


def exchanges(session: Session) -> Iterator[Exchange]:
    events = session.events
    places = [-1, *(place for place, event in enumerate(events) if isinstance(event, Turn)), len(events)]
    for turn, previous, place, following in zip(session.turns, places, places[1:], places[2:], strict=False):
        yield Exchange(events[previous + 1 : place], turn, events[place + 1 : following])


def cues_of(exchange: Exchange) -> tuple[Cue, ...]:
    before, turn, after = exchange
    reply = next((event.text for event in after if isinstance(event, Reply)), "")
    edited = _edited(after)
    present: dict[Cue, object] = {
        "stopped": turn.how == "rejection" or any(map(_is_stop, before[-1:])),
        "owned": _OWNING.search(reply[:200]),
        "redone": set(edited).intersection(_edited(before)),
        "recorded": any(_INSTRUCTION_FILE.search(path[-200:]) for path in edited[:2]),
        "talk": reply and not any(isinstance(event, ToolCall) for event in after),
    }
    return tuple(cue for cue, found in present.items() if found)


def deed_of(after: Sequence[Event]) -> str:
    """The topic that the agent took a turn for, if it edited nothing and went straight to git."""
    calls = [event for event in after if isinstance(event, ToolCall)][:12]
    if any(call.action == "edit" for call in calls):
        return ""
    commands = [call.subject for call in calls if call.action == "shell"]
    return next((topic for topic, deed in _DEEDS.items() if any(deed in command for command in commands)), "")


def last_act(before: Sequence[Event]) -> str:
    """What the agent had just done, in a few words."""
    call = next((event for event in reversed(before) if isinstance(event, ToolCall)), None)
    if call is None:
        return ""
    subject = re.split(r"[/\\]", call.subject)[-1] if call.action in ("read", "edit") else call.subject
    act = f"{_PAST[call.action]} {subject}" if call.action in _PAST else f"called {call.tool}"
    return shorten(one_line(act), 80) + (" (refused)" if call.outcome == "rejected" else "")


def _is_stop(event: Event) -> bool:
    return isinstance(event, Interruption) or (isinstance(event, ToolCall) and event.outcome == "rejected")


def _edited(events: Sequence[Event]) -> list[str]:
    return [event.subject for event in events if isinstance(event, ToolCall) and event.action == "edit"]
