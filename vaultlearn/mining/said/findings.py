"""From remarks to the findings that become notes."""

from collections.abc import Sequence

from msgspec.structs import replace

from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.said.candidates import Candidate
from vaultlearn.mining.said.conflicts import find_conflicts, last_said
from vaultlearn.mining.said.gathering import gather
from vaultlearn.mining.said.ranking import Factor, own_factors, score_of, times
from vaultlearn.mining.said.remarks import Remark
from vaultlearn.mining.said.selection import is_ready, worth_listing
from vaultlearn.mining.said.verdicts import verdict_leanings
from vaultlearn.mining.said.written import find_written, times_since
from vaultlearn.model.finding import Finding, Item, Section
from vaultlearn.model.lesson import OPEN_STATUSES, PropertyValue
from vaultlearn.model.moments import day
from vaultlearn.model.surroundings import WrittenRule

NOTICEABLE_LEANING = 0.2


def conclude(remarks: Sequence[Remark], context: MiningContext) -> list[Finding]:
    everyone = [Candidate(group) for group in gather(remarks, context)]
    known = [candidate for candidate in everyone if candidate.group.lesson]
    new = worth_listing([candidate for candidate in everyone if not candidate.group.lesson], known)
    reported = [*filter(_has_news, known), *new]
    written = find_written(reported, context)
    findings = {
        candidate.id: _finding(candidate, leaning, written.get(candidate.id), context)
        for candidate, leaning in zip(reported, verdict_leanings(reported, known, context.embedder), strict=True)
    }
    conflicts = find_conflicts([*known, *new])
    return [_in_conflict(candidate, conflicts.get(candidate.id, ()), findings) for candidate in reported]


def _has_news(candidate: Candidate) -> bool:
    """An open lesson's score moves with every sync. Any other changes only by new quotes."""
    group = candidate.group
    return group.grew or bool(group.claims and group.lesson and group.lesson.status in OPEN_STATUSES)


def _finding(candidate: Candidate, leaning: float, rule: WrittenRule | None, context: MiningContext) -> Finding:
    wording = candidate.wording
    factors = [*own_factors(candidate, context.newest), _verdict_factor(leaning)]
    properties: dict[str, PropertyValue] = {"deliver-as": "skill"} if wording.is_request else {}
    if rule:
        factors.append(_written_factor(candidate, rule))
        properties["written-in"] = rule.source
    return Finding(
        id=candidate.id,
        kind=candidate.kind,
        sightings=candidate.sightings,
        statement=wording.statement,
        title=wording.title,
        when=wording.when,
        needs_wording=wording.needs_wording,
        ready=is_ready(candidate, context.thresholds),
        score=score_of(factors),
        reasons=tuple(factor.reason for factor in factors if factor.reason),
        sections=(Section("Already written down", (Item(f"`{rule.source}` says: {rule.text}"),)),) if rule else (),
        properties=properties,
    )


def _verdict_factor(leaning: float) -> Factor:
    reason = f"Your verdicts on other lessons of its sort {'raise' if leaning > 0 else 'lower'} it."
    return Factor(leaning, reason if abs(leaning) >= NOTICEABLE_LEANING else "")


def _written_factor(candidate: Candidate, rule: WrittenRule) -> Factor:
    since = times_since(candidate, rule)
    if since and not candidate.wording.is_request:
        return Factor(
            0.3,
            f"It was written down by {day(rule.written)} and you have said it {times(since)} since, "
            "so the agent is ignoring that rule.",
        )
    return Factor(-0.8, f"It is already written down in `{rule.source}`.")


def _in_conflict(candidate: Candidate, opponents: Sequence[Candidate], findings: dict[str, Finding]) -> Finding:
    """The later of two opposites takes the better score of the two, and the earlier stops being ready."""
    finding = findings[candidate.id]
    if not opponents:
        return finding
    is_later = {other: last_said(candidate) >= last_said(other) for other in opponents}
    items = tuple(
        Item(f"{'Earlier' if later else 'Later'}, you said the opposite: {other.wording.statement}", other.id)
        for other, later in is_later.items()
    )
    scores = [findings[each.id].score for each in (candidate, *opponents) if each.id in findings]
    if all(is_later.values()):
        ready, score, reason = finding.ready, max(scores), "It reverses something that you said earlier."
    else:
        ready, score, reason = False, round(min(scores) / 2, 2), "You have since said the opposite."
    sections = (*finding.sections, Section("Conflicts", items))
    return replace(finding, ready=ready, score=score, reasons=(*finding.reasons, reason), sections=sections)
