"""Which new groups are worth a note, and which are ready for review."""

from collections.abc import Mapping, Sequence

from vaultlearn.config.mining import Thresholds
from vaultlearn.mining.said.candidates import Candidate
from vaultlearn.text.words import content_words

# In log-odds, as `Candidate.confidence` gives them.
LISTED_FROM = -0.2
READY_FROM = 2.2
ROUTINE_READY_FROM = 2.4  # routines are many and their wordings loose
ORDER_READY_FROM = 0.5
ASKED_AGAIN = 2  # times within one session, for a common routine
ECHOES_FROM = 0.08  # the fit at which a claim is probably a poor wording of its topic
_PLACES = content_words("repo repository project codebase")


def worth_listing(new: Sequence[Candidate], known: Sequence[Candidate]) -> list[Candidate]:
    """The likely ones, but for those that only repeat a likelier one."""
    likely = sorted(filter(_is_likely, new), key=lambda candidate: (not candidate.group.topic, -candidate.confidence))
    taken = {candidate.group.topic for candidate in (*known, *likely)}
    holders = {sighting.turn: candidate for candidate in known for sighting in candidate.sightings}
    kept = []
    for candidate in likely:
        if candidate.group.topic or not (_repeats(candidate, holders) or _echoes(candidate, taken)):
            kept.append(candidate)
            holders |= {sighting.turn: candidate for sighting in candidate.sightings}
    return kept


def is_ready(candidate: Candidate, thresholds: Thresholds) -> bool:
    if candidate.is_ordered and not candidate.wording.needs_wording and candidate.confidence >= ORDER_READY_FROM:
        return True
    sessions = getattr(thresholds, candidate.kind)
    if candidate.is_foreign and candidate.seen.reaches(sessions + 1, thresholds.days):
        return True  # the classifier can't vouch for it, so one more session does
    recurs = candidate.seen.reaches(sessions, thresholds.days)
    return recurs and candidate.confidence >= (ROUTINE_READY_FROM if candidate.kind == "routine" else READY_FROM)


def _is_likely(candidate: Candidate) -> bool:
    recurs = candidate.seen.sessions > 1 or (bool(candidate.group.topic) and candidate.seen.times >= ASKED_AGAIN)
    must_recur = candidate.kind == "routine" and not candidate.is_ordered
    return candidate.confidence >= LISTED_FROM and (recurs or not must_recur)


def _repeats(candidate: Candidate, holders: Mapping[str, Candidate]) -> bool:
    """The other clauses of a turn that teaches a lesson mostly give its reason, unless they order something else."""
    if any(sighting.turn not in holders for sighting in candidate.sightings):
        return False
    if not candidate.is_ordered or candidate.wording.needs_wording:
        return True
    held = {stem for claim in holders[candidate.sightings[0].turn].group.claims for stem in claim.stems}
    return all(stem in held or stem in _PLACES for claim in candidate.group.claims for stem in claim.stems)


def _echoes(candidate: Candidate, taken: set[str]) -> bool:
    readings = [claim.reading for claim in candidate.group.claims]
    echoing = sum(reading.topic in taken and reading.topic_fit >= ECHOES_FROM for reading in readings)
    return candidate.kind == "routine" and 2 * echoing > len(readings)
