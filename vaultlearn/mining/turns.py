"""What the log knows about a turn beyond its words: what led to it, and how the work on it ended."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from vaultlearn.mining.steps import steps_of
from vaultlearn.model.session import Event, Interruption, Reply, Session, ToolCall, Turn
from vaultlearn.shell.programs import is_chore, purpose_of
from vaultlearn.text.terminal import one_line, shorten

# accepted, corrected: by the person's next words. finished: the agent reported back, and nothing speaks against it.
Ending = Literal["accepted", "finished", "corrected", "interrupted", "failed", "unfinished"]
GOOD_ENDINGS: frozenset[Ending] = frozenset({"accepted", "finished"})
STUMBLES = frozenset({"failed", "timeout", "denied"})
PASSING_REWARD = 0.5

_OPENING = 160  # a reaction comes first; later words are about the next task
_COMPLAINT = re.compile(
    r"(?i)^(?:no(?:pe)?[,.!]|no$|wrong\b|stop\b|undo\b|revert\b|wtf\b)"
    r"|\b(?:that|this|it)(?:'s| is) (?:wrong|not (?:right|what))"
    r"|\bstill (?:\w{1,12} )?(?:fail|broken|not\b|wrong|the same|doesn|isn|crash|error)"
    r"|\b(?:did|does)(?:n'?t| not) (?:work|help|fix)"
    r"|\bwhy (?:did|would) you\b|\byou (?:broke|forgot|missed|didn'?t|did not)\b|\bi (?:said|told you|didn'?t ask)\b"
)
_APPROVAL = re.compile(
    r"(?i)^(?:ok(?:ay)?[,.!]? |yes[,.!]? )?(?:thanks|thank you|thx|great|perfect|nice|awesome|excellent|cool|lgtm"
    r"|looks? (?:good|great)|(?:that|it) work(?:s|ed)|works\b|(?:(?:can you|please|now) )?(?:commit|push|merge|ship)\b)"
)


class Episode(NamedTuple):
    """One request and the work on it. Words typed while the agent worked are part of the work."""

    request: Turn | None  # None for work that a log starts with
    events: Sequence[Event]
    reaction: Turn | None  # the next request

    @property
    def calls(self) -> list[ToolCall]:
        return [event for event in self.events if isinstance(event, ToolCall)]


def episodes(session: Session) -> list[Episode]:
    found = []
    request: Turn | None = None
    events: list[Event] = []
    for event in session.events:
        if not isinstance(event, Turn) or (request and event.how in ("queued", "answer")):
            events.append(event)
            continue
        if request or events:
            found.append(Episode(request, events, event))
        request, events = event, []
    return [*found, Episode(request, events, None)] if request or events else found


def episode_ending(episode: Episode) -> Ending:
    reaction = episode.reaction.text[:_OPENING].replace("’", "'") if episode.reaction else ""
    last = episode.events[-1] if episode.events else None
    if isinstance(last, Interruption) or (isinstance(last, ToolCall) and last.outcome in ("rejected", "interrupted")):
        return "interrupted"
    if _COMPLAINT.search(reaction):
        return "corrected"
    if left_failing(episode):
        return "failed"
    if last and _APPROVAL.match(reaction):
        return "accepted"
    return "finished" if isinstance(last, Reply) else "unfinished"


def session_ending(session: Session) -> Ending:
    """A harness's reward decides. Otherwise it is the ending of the last request that the agent worked on."""
    if session.reward is not None:
        return "accepted" if session.reward >= PASSING_REWARD else "failed"
    last = last_work(session)
    return episode_ending(last) if last else "unfinished"


def last_work(session: Session) -> Episode | None:
    return next((episode for episode in reversed(episodes(session)) if episode.events), None)


def left_failing(episode: Episode) -> ToolCall | None:
    """The last check or delivery, if it failed. A search that finds nothing is no failure of the work."""
    for call in reversed(episode.calls):
        names = (step.name for step in steps_of(call) if call.action == "shell" and not is_chore(step.name))
        if any(purpose_of(name) in ("check", "publish") for name in names):
            return call if call.outcome in STUMBLES else None
    return None


Cue = Literal["stopped", "owned", "redone", "recorded"]

_OWNING = re.compile(
    r"you(?:['’]re| are) (?:\w+ )?right|sorry|apolog|my (?:mistake|bad|fault)|i should(?:n['’]t| not)? have"
    r"|good (?:catch|point|call)|fair (?:point|enough)|agreed|from now on|going forward|noted"
)
_INSTRUCTION_FILE = re.compile(r"(?:claude|agents|gemini|skill|copilot-instructions)\.md$|[/\\]memory[/\\]", re.I)
# The theme of a request that the agent answers with this command. The first that matches is the furthest step.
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
    turns = {place: event for place, event in enumerate(events) if type(event) is Turn}
    places = [-1, *turns, len(events)]
    for (place, turn), previous, following in zip(turns.items(), places, places[2:], strict=False):
        yield Exchange(events[previous + 1 : place], turn, events[place + 1 : following])


def cues_of(exchange: Exchange) -> tuple[Cue, ...]:
    before, turn, after = exchange
    reply = next((event.text for event in after if isinstance(event, Reply)), "")
    edited = _edited(after)
    present: dict[Cue, object] = {
        "stopped": turn.how == "rejection" or any(map(_is_stop, before[-1:])),
        "owned": _OWNING.search(reply[:200].lower()),
        "redone": set(edited).intersection(_edited(before)),
        "recorded": any(_INSTRUCTION_FILE.search(path[-200:]) for path in edited[:2]),
    }
    return tuple(cue for cue, found in present.items() if found)


def deed_of(after: Sequence[Event]) -> str:
    """The chore that the agent took a turn for, if it edited nothing and went straight to git."""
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
