"""From groups of claims to the findings that become notes."""

from collections.abc import Sequence

from vaultlearn.config.mining import Thresholds
from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.recurrence import Recurrence, recurrence
from vaultlearn.mining.said.gathering import Group, gather
from vaultlearn.mining.said.ranking import confidence, factors, score_of
from vaultlearn.mining.said.remarks import Remark
from vaultlearn.mining.said.topics import topics
from vaultlearn.mining.said.wording import word
from vaultlearn.model.finding import Finding
from vaultlearn.model.lesson import OPEN_STATUSES, Kind, Sighting, mint_id

# In log-odds, as `confidence` gives them.
LISTED_FROM = -0.3
READY_FROM = 1.5


def conclude(remarks: Sequence[Remark], context: MiningContext) -> list[Finding]:
    groups = [group for group in gather(remarks, context) if group.claims]
    known = [group for group in groups if group.lesson]
    new = _distinct([group for group in groups if not group.lesson and _is_worth_listing(group)], known)
    changed = [group for group in known if group.grew or (group.lesson and group.lesson.status in OPEN_STATUSES)]
    return [_finding(group, context) for group in changed + new]


def _is_worth_listing(group: Group) -> bool:
    if _kind(group) == "routine" and len({claim.sighting.session for claim in group.claims}) < 2:
        return False
    return confidence(group.claims) >= LISTED_FROM


def _distinct(new: Sequence[Group], known: Sequence[Group]) -> list[Group]:
    """The other clauses of a turn that teaches a lesson mostly give its reason, so they need a case of their own."""
    used = {claim.sighting.turn for group in known for claim in group.claims}
    kept = []
    for group in sorted(new, key=lambda group: -confidence(group.claims)):
        turns = {claim.sighting.turn for claim in group.claims}
        if group.topic or not turns <= used or any(claim.standing for claim in group.claims):
            kept.append(group)
            used |= turns
    return kept


def _finding(group: Group, context: MiningContext) -> Finding:
    kind, sightings = _kind(group), _sightings(group)
    seen = recurrence(sightings)
    wording = word(group, kind)
    found = factors(group, kind, seen, context.newest)
    return Finding(
        id=group.lesson.id if group.lesson else mint_id(sightings[0]),
        kind=kind,
        sightings=sightings,
        statement=wording.statement,
        title=wording.title,
        when=wording.when,
        needs_wording=wording.needs_wording,
        ready=_is_ready(group, kind, seen, context.thresholds),
        score=score_of(found),
        reasons=tuple(factor.reason for factor in found if factor.reason),
        properties={"deliver-as": "skill"} if wording.is_request else {},
    )


def _sightings(group: Group) -> tuple[Sighting, ...]:
    """One for each turn: its strongest clause."""
    strongest = {claim.sighting.turn: claim.sighting for claim in sorted(group.claims, key=lambda c: c.strength)}
    return tuple(sorted(strongest.values(), key=lambda sighting: (sighting.at, sighting.turn)))


def _kind(group: Group) -> Kind:
    if group.lesson:
        return group.lesson.kind
    if group.topic:
        return "routine" if topics()[group.topic].label == "routine" else "correction"
    shares: dict[Kind, float] = {
        "correction": sum(claim.reading.rule for claim in group.claims),
        "routine": sum(claim.reading.routine for claim in group.claims),
        "fact": sum(claim.reading.fact for claim in group.claims),
    }
    return max(shares, key=shares.__getitem__)


def _is_ready(group: Group, kind: Kind, seen: Recurrence, thresholds: Thresholds) -> bool:
    ordered = any(claim.standing for claim in group.claims)
    return (ordered or seen.reaches(getattr(thresholds, kind), thresholds.days)) and confidence(
        group.claims
    ) >= READY_FROM
