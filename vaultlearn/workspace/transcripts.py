"""The sessions in the ledger, as a person looks them up: by title, or by one turn and the exchange around it."""

import shlex
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec import Struct

from vaultlearn.agents.registry import AGENTS
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.evidence import SightingStore
from vaultlearn.ledger.sessions import CursorStore, SessionStore, SessionSummary
from vaultlearn.model.session import Event, Reply, Session, Turn
from vaultlearn.model.times import day
from vaultlearn.search.keywords import Document, Entry, Filters, KeywordIndex, with_keyword_index
from vaultlearn.workspace.workspace import Workspace

MIN_ID_CHARACTERS = 6
_Answer = TypeVar("_Answer")


def index_sessions(workspace: Workspace, index: KeywordIndex) -> None:
    store = SessionStore(workspace.ledger)
    revisions = store.revisions()

    def document(session: Session) -> tuple[str, str, Document]:
        from vaultlearn.mining.summary import session_title  # slow to load, and a search seldom finds a new session

        entries = list(filter(None, map(_entry, session.events)))
        return session.id, revisions[session.id], Document(session_title(session), [session.project], entries)

    outdated = workspace.reporter.track("Indexing sessions", index.outdated("session", revisions))
    index.store("session", map(document, filter(None, map(store.get, outdated))))


def ask_index(workspace: Workspace, question: Callable[[KeywordIndex], _Answer]) -> _Answer:
    """Brings the keyword index up to date with the ledger first."""

    def ask(index: KeywordIndex) -> _Answer:
        index_sessions(workspace, index)
        return question(index)

    return with_keyword_index(workspace.cache_folder, ask)


def _entry(event: Event) -> Entry | None:
    if isinstance(event, Turn) and not event.scripted:
        return Entry("turn", event.key, event.at, event.text)
    return Entry("reply", event.key, event.at, event.text) if isinstance(event, Reply) else None


def list_sessions(workspace: Workspace, filters: Filters, agent: str = "") -> list[tuple[SessionSummary, str]]:
    """Oldest first, each with its title. A session counts for every day on which it was open."""
    titles = ask_index(workspace, lambda index: index.titles("session"))
    return [
        (each, titles.get(each.id, ""))
        for each in SessionStore(workspace.ledger).summaries()
        if filters.project.casefold() in ("", each.project.casefold())
        and agent.casefold() in ("", each.agent.casefold())
        and day(each.ended) >= filters.since
        and (not filters.until or day(each.started) <= filters.until)
    ]


class Surrounding(Struct, frozen=True):
    """One event of a session, with those around it."""

    id: str
    session: str
    title: str
    agent: str
    project: str
    log: str | None  # the file that it was read from, which the agent may since have deleted
    resume: str | None  # the command that reopens the session
    events: Sequence[Event]


def look_around(workspace: Workspace, reference: str) -> Surrounding | None:
    """`reference` is the id of a turn, a reply or a quoted tool call, or the start of one."""
    start = reference.strip().lower()
    if len(start) < MIN_ID_CHARACTERS or not start.isalnum():
        return None
    found, titles = ask_index(workspace, lambda index: (index.sessions_with(start, limit=2), index.titles("session")))
    found = found or SightingStore(workspace.ledger).sessions_with(start)
    if len(found) > 1:
        raise VaultlearnError(f"`{reference}` fits several turns.", "Give the whole id.")
    for key, session_id in found.items():
        session = SessionStore(workspace.ledger).get(session_id)
        if session and (events := _exchange(session.events, key)):
            log, title = CursorStore(workspace.ledger).log_of(session.id), titles.get(session.id, "")
            return Surrounding(
                key, session.id, title, session.agent, session.project, log, resume_command(session), events
            )
    return None


def _exchange(events: Sequence[Event], key: str) -> Sequence[Event]:
    """From the reply before the event's turn to the next turn, both included."""
    place = next((place for place, event in enumerate(events) if event.key == key), None)
    if place is None:
        return ()
    turn = next((at for at in range(place, -1, -1) if isinstance(events[at], Turn)), 0)
    first = next((at for at in range(turn - 1, -1, -1) if isinstance(events[at], Turn | Reply)), turn)
    last = next((at for at in range(place + 1, len(events)) if isinstance(events[at], Turn)), len(events))
    return events[first : last + 1]


def resume_command(session: Session) -> str | None:
    agent = AGENTS.get(session.agent)
    return f"{agent.resume} {shlex.quote(session.id)}" if agent and agent.resume and not session.is_recalled else None
