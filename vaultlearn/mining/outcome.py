"""How a session, or one request in it, ended."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from vaultlearn.mining.programs import is_chore, purpose_of
from vaultlearn.mining.steps import steps_of
from vaultlearn.model.session import Event, Interruption, Reply, Session, ToolCall, Turn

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
