"""From gathered claims to the findings that become discovery notes."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from vaultlearn.mining.clauses import gist, sentences
from vaultlearn.mining.discoveries.claims import Origin, Traces
from vaultlearn.mining.discoveries.gathering import Discovery, gather
from vaultlearn.mining.discoveries.references import How, Reference, later_references
from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.said.phrasing import sentence, title_of
from vaultlearn.model.finding import Finding, Item, Section
from vaultlearn.model.moments import day
from vaultlearn.model.trail import NoteHistory
from vaultlearn.text.terminal import counted, one_line, shorten

FIRST_SCORES: dict[Origin, float] = {"flag": 0.3, "elaboration": 0.12, "remark": 0.12, "memory_note": 0.08}
SCORE_PER_REFERENCE = 0.12
TOP_SCORE = 0.7
MAX_STATEMENT = 400
MAX_SHOWN = 25

_ORIGINS: dict[Origin, str] = {
    "flag": "You flagged it.",
    "elaboration": "You explained it at length.",
    "memory_note": "The agent noted it for itself.",
    "remark": "It joins notes that had never met.",
}
_VERBS: dict[How, str] = {"read": "opened", "edited": "edited", "named": "cited", "rederived": "re-derived"}
_HEDGE = re.compile(
    r"\b(?:unless|except|only (?:when|if|on|for|with)|at least (?:on|for|in)|might|maybe|probably|seems?|not sure"
    r"|i suspect|so far|assuming)\b",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"(?:(?:it )?turns out|i(?:['’]ve| have)? (?:just |finally )?(?:reali[sz]ed?|figured out)|in other words)"
    r"(?: that|[,:])? ",
    re.IGNORECASE,
)
_WIKILINK = re.compile(r"\[\[(?:[^\[\]|]{1,200}+\|)?([^\[\]]{1,200}+)\]\]")


def conclude(traces: Sequence[Traces], context: MiningContext) -> list[Finding]:
    history = cache(lambda: context.surroundings.note_history([each.trail for each in traces]))
    discoveries = gather([claim for each in traces for claim in each.claims], context, history)
    return [_finding(discovery, history(), context) for discovery in discoveries if discovery.claim.sighting.turn]


def _finding(discovery: Discovery, history: NoteHistory, context: MiningContext) -> Finding:
    claim, lesson = discovery.claim, discovery.lesson
    references = later_references(discovery, history, list(context.filed.get(discovery.id, ())))
    linking = history.personal_links_to(lesson.path) if lesson else []
    count, needed = len(references) + len(linking), context.thresholds.discovery_references
    # A burst is one task.
    spread = (
        linking or context.thresholds.days < 2 or any(day(r.sighting.at) > day(claim.sighting.at) for r in references)
    )
    origin: Origin = "flag" if discovery.is_flagged else claim.origin
    flags = [each.flag or each.sighting for each in (claim, *discovery.repeats) if each.origin == "flag"]
    statement = _statement(claim.text)
    return Finding(
        id=discovery.id,
        kind="discovery",
        sightings=(claim.sighting, *flags, *(reference.sighting for reference in references)),
        statement=statement,
        title=title_of(sentences(statement)[0]),
        needs_wording=True,
        ready=discovery.is_flagged or (count >= needed and bool(spread)),
        score=min(TOP_SCORE, FIRST_SCORES[origin] + SCORE_PER_REFERENCE * count),
        reasons=(
            _ORIGINS[origin],
            f"It has {counted(count, 'later reference')}, and is validated at {needed}.",
            "Put the first paragraph in your own words before you promote it.",
        ),
        sections=(
            Section("Claim", tuple(_claim_items(discovery))),
            Section("Caveats", tuple(_caveat_items(discovery))),
            Section("References", tuple(_reference_items(references, linking))[:MAX_SHOWN]),
        ),
        properties={"references": count},
    )


def _statement(claim: str) -> str:
    text = _WIKILINK.sub(r"“\1”", gist(one_line(claim)) or one_line(claim))
    lead_in = _LEAD_IN.match(text)
    return sentence(shorten(text[lead_in.end() :] if lead_in else text, MAX_STATEMENT))


def _claim_items(discovery: Discovery) -> Iterator[Item]:
    said = discovery.claim.sighting
    who = "you" if said.role == "person" else "the agent"
    yield Item(f"As {who} first put it, on {day(said.at)}: “{said.quote}”")
    yield from (Item("It joins", path) for path in discovery.joins)


def _caveat_items(discovery: Discovery) -> Iterator[Item]:
    claims = (discovery.claim, *discovery.repeats)
    if not any(claim.sighting.role == "person" for claim in claims):
        yield Item("Only an agent has stated this.")
    hedged = (each for claim in claims for each in sentences(one_line(claim.sighting.quote)) if _HEDGE.search(each))
    yield from (Item(f"Said with a reservation: “{each}”") for each in list(dict.fromkeys(hedged))[:3])
    for denial in discovery.denials[-3:]:
        yield Item(f"Contradicted on {day(denial.sighting.at)}: “{denial.text}”")


def _reference_items(references: Sequence[Reference], linking: Sequence[str]) -> Iterator[Item]:
    yield from (Item("You linked to it from", path) for path in linking)
    for how, sighting in references:
        who = "you" if sighting.role == "person" else "the agent"
        yield Item(f"{day(sighting.at)}: {who} {_VERBS[how]} it, in session `{sighting.session[:8]}`.")
