"""Evidence from a session's own words."""

from collections.abc import Sequence
from statistics import fmean

from vaultlearn.mining.said.classifier import classify
from vaultlearn.mining.said.remarks import PASTED_FROM
from vaultlearn.model.lesson import Role, Sighting
from vaultlearn.model.session import Event, Reply, Session, Turn

SHORTEST_PASTE = 80


def sighting_of(session: Session, event: Event, quote: str, after: str = "") -> Sighting:
    role: Role = "person" if isinstance(event, Turn) else "agent" if isinstance(event, Reply) else "tool"
    return Sighting(event.key, session.id, session.agent, event.at, role, quote, after, session.project)


def passage(text: str, clauses: Sequence[str]) -> str:
    """The verbatim stretch of `text` that these clauses of it cover, with a cut mark for anything pasted between."""
    quote, position = "", 0
    for clause in clauses:
        start = text.index(clause, position)
        between = text[position:start]
        if quote:
            quote += between if len(between.split()) <= 3 else " … "
        quote += clause
        position = start + len(clause)
    return quote


def is_pasted(clauses: Sequence[str]) -> bool:
    """Whether they read like a machine's prose. A few words are too few to tell by."""
    is_long = sum(map(len, clauses)) > SHORTEST_PASTE
    return is_long and fmean(reading.pasted for reading in classify(clauses)) >= PASTED_FROM


def last_reply(events: Sequence[Event]) -> Reply | None:
    return next((event for event in reversed(events) if isinstance(event, Reply)), None)


def without_emphasis(markdown: str) -> str:
    """An agent's prose without its bold marks, which a note would show as stars."""
    return markdown.replace("**", "")
