"""What bears a discovery out: later sessions that came to it by themselves, and a person's links to it."""

from typing import Literal, NamedTuple

from vaultlearn.mining.discoveries.gathering import Discovery
from vaultlearn.model.lesson import LIBRARY_STATUSES, Sighting
from vaultlearn.model.trail import NoteHistory

How = Literal["read", "edited", "named", "rederived"]


class Reference(NamedTuple):
    how: How
    sighting: Sighting


def later_references(discovery: Discovery, history: NoteHistory, filed: list[Sighting]) -> list[Reference]:
    """The first from each later line of sessions, oldest first. `filed` keeps those whose logs are gone."""
    lesson, founder = discovery.lesson, discovery.claim.sighting
    found = [Reference("rederived", claim.sighting) for claim in discovery.repeats if not claim.prompted]
    if lesson and lesson.status in LIBRARY_STATUSES:
        # From its promotion on we hand it to the agents, so only a person can come to it independently.
        found = [reference for reference in found if reference.sighting.role == "person"]
    elif lesson:
        found = [*(Reference(visit.how, visit.sighting) for visit in history.visits(lesson.path)), *found]
    found += [Reference("read" if sighting.role == "tool" else "named", sighting) for sighting in filed]
    denied = {history.line_of(claim.sighting.session) for claim in discovery.denials}
    first: dict[str, Reference] = {}
    for reference in sorted(found, key=lambda reference: reference.sighting.at):
        line = history.line_of(reference.sighting.session)
        if reference.sighting.at > founder.at and line not in {history.line_of(founder.session), *denied}:
            first.setdefault(line, reference)
    return list(first.values())
