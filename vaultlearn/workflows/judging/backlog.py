"""What the judge has yet to read."""

from typing import NamedTuple

from vaultlearn.ledger.session_store import SessionStore
from vaultlearn.llm.planning import allowance_for
from vaultlearn.llm.prompts import READINGS, TYPED_READINGS
from vaultlearn.llm.requests import Passage
from vaultlearn.llm.state import State
from vaultlearn.model.session import Session
from vaultlearn.workflows.judging.passages import passages_of


class Backlog(NamedTuple):
    passages: dict[str, list[Passage]]  # by prompt, oldest first
    turns: int
    waiting_sessions: int


def take_backlog(sessions: SessionStore, state: State, budget: int) -> Backlog:
    """The newest sessions first, as far as the budget goes. What needs no reply is marked as read."""
    passages: dict[str, list[Passage]] = {name: [] for name in READINGS}
    turns = waiting = 0
    for summary in reversed(sessions.summaries()):
        if state.finished.get(summary.id) == summary.revision:
            continue
        new_turns = max(0, summary.turns - len(state.turns_read(summary.id)))
        if turns and new_turns and allowance_for(turns + new_turns) > budget:
            waiting += 1
        elif session := sessions.get(summary.id):
            unread = _take_unread(session, state)
            turns += new_turns
            for name, found in unread.items():
                passages[name][:0] = found
            if not any(unread.values()):
                state.finished[session.id] = summary.revision
    return Backlog(passages, turns, waiting)


def _take_unread(session: Session, state: State) -> dict[str, list[Passage]]:
    read, turns = state.read.setdefault(session.id, {}), {turn.key for turn in session.turns}
    unread = {}
    for name, passages in passages_of(session).items():
        done = read.setdefault(name, set())
        unread[name] = [passage for passage in passages if passage.quotes[0].sighting.turn not in done]
        asked = {passage.quotes[0].sighting.turn for passage in unread[name]}
        # A turn with no passage teaches nothing, and a tool call gets one chance to be in the sample.
        done |= turns - asked if name in TYPED_READINGS else asked
    return unread
