"""One session seen twice, and history that a fork copied from another."""

from collections.abc import Iterable

from msgspec.structs import replace

from vaultlearn.model.session import Event, Session, ToolCall

TRANSCRIBER = "specstory"  # retells another agent's session, whose own log is the better source


def merged(known: Session, arrived: Session) -> Session:
    """Known events keep their place and time, and new ones follow. Nothing is lost when a log shrinks."""
    if known.agent != arrived.agent and TRANSCRIBER in (known.agent, arrived.agent):
        return arrived if known.agent == TRANSCRIBER else known
    events = {event.key: event for event in known.events}
    # An agent that migrates a log gives its records new ids.
    gone = events.keys() - {event.key for event in arrived.events}
    renamed = {replace(events[key], key="") for key in gone}
    for event in arrived.events:
        if event.key in events:
            events[event.key] = _updated(events[event.key], event)
        elif not renamed or replace(event, key="") not in renamed:
            events[event.key] = event
    return replace(
        known,
        started=min(known.started, arrived.started),
        folder=known.folder or arrived.folder,
        origin=known.origin or arrived.origin,
        branch=known.branch or arrived.branch,
        parent=arrived.parent or known.parent,
        task=arrived.task or known.task,
        reward=known.reward if arrived.reward is None else arrived.reward,
        events=tuple(events.values()),
    )


def without_copies(sessions: Iterable[Session]) -> list[Session]:
    """Oldest first, each with only the events that no more original session has."""
    seen: set[str] = set()
    originals = []
    for session in sorted(sessions, key=_originality):
        originals.append(replace(session, events=tuple(event for event in session.events if event.key not in seen)))
        seen.update(event.key for event in session.events)
    return sorted(originals, key=lambda session: (session.started, session.id))


def _updated(known: Event, arrived: Event) -> Event:
    if isinstance(arrived, ToolCall) and arrived.outcome == "unknown" and not arrived.output:
        return known
    return replace(arrived, at=known.at)


def _originality(session: Session) -> tuple[bool, str, list[str], str]:
    """Where no log names a parent, the original is the one that stops, or goes its own way, first."""
    return bool(session.parent), session.started, [event.at for event in session.events], session.id
