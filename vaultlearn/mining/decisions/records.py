"""From the history of choices to the findings that become decision records."""

import math
from collections.abc import Iterator, Sequence

from vaultlearn.mining.decisions import drafting
from vaultlearn.mining.decisions.choices import Choice
from vaultlearn.mining.decisions.history import LISTED_FROM, SUPERSEDED_BY, Record, follow
from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.recurrence import recurrence
from vaultlearn.mining.said.phrasing import title_of
from vaultlearn.model.finding import Finding, Item, Section
from vaultlearn.model.moments import day

TOP_SCORE = 0.35  # a decision waits below the lessons that recur
SUPERSEDES = "supersedes"


def conclude(choices: Sequence[Choice], context: MiningContext) -> list[Finding]:
    return [_finding(record, context) for record in follow(choices, context)]


def _finding(record: Record, context: MiningContext) -> Finding:
    first = record.choices[0]
    sightings = tuple(choice.sighting for choice in record.choices)
    seen = recurrence(sightings)
    sureness = 1 / (1 + math.exp(LISTED_FROM - max(choice.odds for choice in record.choices)))
    wording = drafting.word(first)
    kin = {SUPERSEDES: record.supersedes, SUPERSEDED_BY: record.superseded_by}
    return Finding(
        id=record.id,
        kind="decision",
        sightings=sightings,
        statement=wording.statement,
        title=title_of(wording.statement),
        needs_wording=wording.needs_wording,
        withdrawn=bool(record.superseded_by),
        score=TOP_SCORE * sureness * (1 + seen.freshness(context.newest)) / 2,
        reasons=(
            "You picked one of the agent's options." if first.chosen else "It reads as a choice of design.",
            *([f"You said so {seen.in_words()}."] if seen.sessions > 1 else []),
            "A decision is never ready by itself: it waits for your approval.",
        ),
        sections=(
            drafting.context_section(first),
            Section("Decision", tuple(drafting.decision_items(first))),
            Section("Alternatives", (*drafting.alternative_items(first), *_reversed_items(record))),
            Section("Consequences", (*drafting.consequence_items(first), *_succession_items(record))),
        ),
        properties={name: other.id for name, other in kin.items() if other and (other.lesson or _is_filed(other))},
    )


def _is_filed(record: Record) -> bool:
    """A decision that was reversed before any sync saw it gets no note of its own."""
    return not record.superseded_by


def _reversed_items(record: Record) -> Iterator[Item]:
    if earlier := record.supersedes:
        when = f" on {day(earlier.choices[0].sighting.at)}" if earlier.choices else ""
        yield Item(f"Decided earlier{when}, and superseded by this: {earlier.position.statement}", earlier.id)


def _succession_items(record: Record) -> Iterator[Item]:
    earlier = record.supersedes
    if earlier and earlier.lesson and earlier.lesson.status == "promoted":
        yield Item(f"The earlier record is to be retired: `vaultlearn retire {earlier.id} --superseded-by {record.id}`")
    if later := record.superseded_by:
        yield Item(f"Superseded on {day(later.choices[0].sighting.at)}: {later.position.statement}", later.id)
