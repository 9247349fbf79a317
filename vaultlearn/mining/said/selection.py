"""Which new groups are worth a note, and which are ready for review."""

from collections.abc import Sequence

from vaultlearn.config.mining import Thresholds
from vaultlearn.mining.said.candidates import Candidate

# In log-odds, as `Candidate.confidence` gives them.
LISTED_FROM = -0.3
READY_FROM = 1.2
ROUTINE_READY_FROM = 2.5  # routines are many and their wordings loose
ORDER_READY_FROM = 0.5
ECHOES_FROM = 0.08  # the fit at which a claim is probably a poor wording of its topic


def worth_listing(new: Sequence[Candidate], known: Sequence[Candidate]) -> list[Candidate]:
    """The likely ones, but for those that only repeat a likelier one."""
    turns = {sighting.turn for candidate in known for sighting in candidate.sightings}
    likely = sorted(filter(_is_likely, new), key=lambda candidate: (not candidate.group.topic, -candidate.confidence))
    taken = {candidate.group.topic for candidate in (*known, *likely)}
    kept = []
    for candidate in likely:
        own_turns = {sighting.turn for sighting in candidate.sightings}
        # The other clauses of a turn that teaches a lesson mostly give its reason.
        repeats = own_turns <= turns or _echoes(candidate, taken)
        if candidate.group.topic or (candidate.is_ordered and not candidate.wording.needs_wording) or not repeats:
            kept.append(candidate)
            turns |= own_turns
    return kept


def is_ready(candidate: Candidate, thresholds: Thresholds) -> bool:
    if candidate.is_ordered and not candidate.wording.needs_wording and candidate.confidence >= ORDER_READY_FROM:
        return True
    recurs = candidate.seen.reaches(getattr(thresholds, candidate.kind), thresholds.days)
    return recurs and candidate.confidence >= (ROUTINE_READY_FROM if candidate.kind == "routine" else READY_FROM)


def _is_likely(candidate: Candidate) -> bool:
    recurs = candidate.seen.sessions > 1
    must_recur = candidate.kind == "routine" and not candidate.is_ordered
    return candidate.confidence >= LISTED_FROM and (recurs or not must_recur)


def _echoes(candidate: Candidate, taken: set[str]) -> bool:
    readings = [claim.reading for claim in candidate.group.claims]
    echoing = sum(reading.topic in taken and reading.topic_fit >= ECHOES_FROM for reading in readings)
    return candidate.kind == "routine" and 2 * echoing > len(readings)
