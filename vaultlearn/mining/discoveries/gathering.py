"""Puts claims into discoveries, oldest first: each founds one, says one again, or is passed over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from vaultlearn.mining.discoveries.claims import Claim
from vaultlearn.mining.lookup import Lookup
from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.taken import taken_by
from vaultlearn.model.lesson import SAID_KINDS, Lesson, Sighting, mint_id
from vaultlearn.model.trail import NoteHistory
from vaultlearn.text.polarity import opposes
from vaultlearn.text.words import content_words

WORD_OVERLAP = 0.25
SAME_FROM = 0.7
MAX_NAMES = 4  # a claim with more is a list
OWN_STEMS = 2  # that a claim must have besides the names of the notes that it joins


@dataclass(eq=False)
class Discovery:
    id: str
    claim: Claim
    lesson: Lesson | None = None
    joins: tuple[str, ...] = ()  # notes that had never met
    repeats: list[Claim] = field(default_factory=list)
    denials: list[Claim] = field(default_factory=list)

    @property
    def is_flagged(self) -> bool:
        return any(claim.origin == "flag" for claim in (self.claim, *self.repeats))


def gather(claims: Sequence[Claim], context: MiningContext, history: Callable[[], NoteHistory]) -> list[Discovery]:
    ordered = _in_order(claims)
    discoveries = _existing(ordered, context, history)
    founders = {each.claim for each in discoveries.values()}
    known = Lookup(context.embedder, overlap=WORD_OVERLAP, cosine=SAME_FROM, entries=_wordings(discoveries))
    is_taken = taken_by({*SAID_KINDS, "decision"}, context)
    for claim in (claim for claim in ordered if claim not in founders):
        if same := next(iter(known.alike(claim.text)), None):
            (same.denials if opposes(claim.text, same.claim.text) else same.repeats).append(claim)
            continue
        joins = _first_meeting(claim, context, history)
        if (joins or claim.origin != "remark") and not is_taken(claim.sighting):
            founded = Discovery(_new_id(claim), claim, joins=joins)
            known.add(claim.text, discoveries.setdefault(founded.id, founded))
    return list(discoveries.values())


def _new_id(claim: Claim) -> str:
    return mint_id(claim.sighting, "discovery")


def _in_order(claims: Sequence[Claim]) -> list[Claim]:
    """Once each. Of a memory note and the flag that the person then gave it, the flag stays."""
    flags_last = sorted(claims, key=lambda claim: claim.origin == "flag")
    unique = {(claim.sighting.turn, claim.sighting.quote): claim for claim in flags_last}
    return sorted(unique.values(), key=lambda claim: claim.sighting.at)


def _existing(
    claims: Sequence[Claim], context: MiningContext, history: Callable[[], NoteHistory]
) -> dict[str, Discovery]:
    """Merged ones too: the filing hands what they gather to their heirs."""
    lessons = [lesson for lesson in context.lessons.values() if lesson.kind == "discovery"]
    by_id = {_new_id(claim): claim for claim in claims} if lessons else {}
    found = {}
    for lesson in lessons:
        # Its log may be gone, or the person may have written the note.
        first = next(iter(context.filed.get(lesson.id, ())), Sighting("", "", "", lesson.first_seen, "person", ""))
        founder = by_id.get(lesson.id) or Claim(first, gist=lesson.statement)
        joins = _named_notes(founder, context, history) if founder.origin == "remark" else ()
        found[lesson.id] = Discovery(lesson.id, founder, lesson, joins)
    return found


def _wordings(discoveries: dict[str, Discovery]) -> list[tuple[str, Discovery]]:
    """The claim as first put, and the person's own wording of it."""
    authored = [
        (each.lesson.statement, each) for each in discoveries.values() if each.lesson and not each.lesson.needs_wording
    ]
    return [(each.claim.text, each) for each in discoveries.values()] + authored


def _first_meeting(claim: Claim, context: MiningContext, history: Callable[[], NoteHistory]) -> tuple[str, ...]:
    """Meeting alone is too weak a sign, so the claim must also say something of the notes."""
    paths = _named_notes(claim, context, history)
    if not paths or len(content_words(claim.text) - content_words(" ".join((*claim.names, *paths)))) < OWN_STEMS:
        return ()
    strangers = (pair for pair in combinations(paths, 2) if not history().had_met(*pair, before=claim.sighting.at))
    return next(strangers, ())


def _named_notes(claim: Claim, context: MiningContext, history: Callable[[], NoteHistory]) -> tuple[str, ...]:
    if not 2 <= len(claim.names) <= MAX_NAMES or claim.prompted:
        return ()
    # Most names are of a project's files, and the graph is slow to build.
    names = [name for name in claim.names if name in context.lessons or context.surroundings.has_note(name)]
    if len(names) < 2:
        return ()
    return tuple(dict.fromkeys(path for name in names if (path := history().resolve(name))))
