"""Lays the judge's conclusions over the local findings, and says when they are ready. It calls no model."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from vaultlearn.config.settings import Thresholds
from vaultlearn.judge.operations import is_supported
from vaultlearn.judge.requests import TOOL_KINDS, TYPED_KINDS, Quote
from vaultlearn.judge.state import ChangeKind, Judged, Principle, State, SuggestedChange, is_borrowed, load_state
from vaultlearn.ledger.evidence import SightingStore
from vaultlearn.mining.discoveries.notes import discovery_finding
from vaultlearn.mining.discoveries.validate import Discovery
from vaultlearn.mining.miner import MiningContext, Recurrence, recurrence
from vaultlearn.model.lesson import (
    CHORE,
    OPEN_STATUSES,
    SAID_KINDS,
    WORDED_BY,
    Finding,
    Item,
    PropertyValue,
    Proposal,
    Section,
    Sighting,
)
from vaultlearn.model.times import day, days_between
from vaultlearn.review.queue import file_proposal
from vaultlearn.text.terminal import counted, shorten
from vaultlearn.text.words import content_words
from vaultlearn.workspace.workspace import Workspace

BELIEF = {"surely": 0.9, "probably": 0.65, "perhaps": 0.35}
MIN_READY_BELIEF = 0.85
MIN_READY_ROUTINE_BELIEF = 0.8  # that a step was asked for again is itself the point
TASK_DAYS = 3  # a step that is asked for only twice, and so close together, may serve one task
MIN_RESTATED_SHARE = 0.25  # of a discovery's words. A reply with fewer counts only as relying on it.
MIN_SHARED_WORDS = 2
MIN_CLOSE_SESSIONS = 3
RECURRING_KINDS = TOOL_KINDS | {"routine"}  # nothing until they happen twice
DECISION_HEADINGS = {"question": "Context", "reason": "Decision Drivers", "rejected": "Considered Options"}

_PROPOSALS: dict[ChangeKind, tuple[Literal["merge", "retire", "revise"], str]] = {
    "edit": ("revise", "this wording is closer to what you said"),
    "merge": ("merge", "the library says this twice"),
    "contradict": ("retire", "you asked for the opposite"),
    "retire": ("retire", "you said that it no longer applies"),
}
_CONSEQUENTIAL = content_words("commit push merge deploy publish release delete")


def with_judgements(workspace: Workspace, local: Sequence[Finding], context: MiningContext) -> list[Finding]:
    """On a turn that the judge has read, its word replaces the local miners'."""
    state = load_state(workspace.data_folder)
    store = SightingStore(workspace.ledger)
    for lesson_id in state.agreed.keys() & context.lessons.keys():
        store.file(lesson_id, (quote.sighting for quote in state.agreed[lesson_id]))
    for suggestion in state.suggestions:
        _propose(workspace, suggestion, context)
    judged = [_finding(lesson, state, context) for lesson in state.lessons.values()]
    noted = context.lessons.keys() | {finding.id for finding in judged if not finding.withdrawn}
    principles = [_principle(each, state, context) for each in state.principles.values() if each.explains]
    reported = {finding.id for finding in local}
    waiting = (lesson for lesson in context.lessons.values() if lesson.status in OPEN_STATUSES)
    silent = [Finding(lesson.id, lesson.kind, ()) for lesson in waiting if lesson.id not in reported]
    read = state.events_judged()

    def overruled(finding: Finding) -> Finding:
        return _overruled(finding, state, read, context)

    return [
        *judged,
        *(finding for finding in principles if _links(finding) <= noted),
        *(overruled(finding) for finding in local if finding.statement or finding.id not in state.agreed),
        *(finding for finding in map(overruled, silent) if finding.withdrawn),
    ]


def _propose(workspace: Workspace, suggestion: SuggestedChange, context: MiningContext) -> None:
    """The reason goes into a commit, so it points to the person's words and doesn't quote them."""
    note, other = context.lessons.get(suggestion.lesson), context.lessons.get(suggestion.other)
    if note is None or note.statement != suggestion.was:
        return
    verdict, why = _PROPOSALS[suggestion.action]
    if suggestion.action == "contradict" and note.kind not in TYPED_KINDS:
        why = "later work overturned it"
    for quote in suggestion.quotes[-1:]:
        why += f" on {day(quote.sighting.at)}, in session {quote.sighting.session}"
    successor = other.id if other and other.status == "promoted" else ""
    if verdict != "merge" or successor:
        proposal = Proposal(verdict, note.id, f"The judge finds that {why}.", successor, suggestion.statement or None)
        file_proposal(workspace, note, proposal)


def _overruled(finding: Finding, state: State, read: set[str], context: MiningContext) -> Finding:
    adding = replace(finding, is_afresh=False)  # it takes no quote out of the note
    if finding.kind not in TYPED_KINDS | {"discovery"}:
        return adding if finding.id in state.agreed else finding
    note = context.lessons.get(finding.id)
    unread = tuple(sighting for sighting in finding.sightings if sighting.turn not in read)
    if finding.id in state.lessons:
        return replace(adding, sightings=unread, sections=(), properties={})
    if note and (note.status not in (*OPEN_STATUSES, "dormant") or WORDED_BY in note.properties):
        return replace(adding, sightings=unread)
    evidence = [*finding.sightings, *context.filed.get(finding.id, ())]
    if finding.kind == "discovery":
        # What the person started stands. An agent's claim is judged by the reply that first made it.
        origin = finding.properties.get("origin") or (note and note.text_of("origin"))
        replies = sorted((each for each in evidence if each.role == "agent"), key=lambda each: each.at)
        evidence = replies[:1] if origin == "diagnosis" else []
    if evidence and all(sighting.turn in read for sighting in evidence) and finding.id not in state.agreed:
        reason = "The judge read these words, and drew no lesson from them or a different one."
        return replace(adding, sightings=(), ready=False, withdrawn=True, reasons=(reason,))
    return finding


def _finding(lesson: Judged, state: State, context: MiningContext) -> Finding:
    sightings, opposed = _best_support(lesson), _opposing(lesson, state, context)
    seen = recurrence([*sightings, *context.filed.get(lesson.id, ())])
    withdrawn = lesson.withdrawn or _too_slight(lesson, seen)
    if lesson.kind == "discovery" and not withdrawn:
        return discovery_finding(_discovery(lesson, opposed), context)
    if any(sighting.at > max(seen.last, lesson.quotes[-1].sighting.at) for sighting in opposed):
        withdrawn = withdrawn or "You have since changed your mind."
    doubt = _doubt_about(lesson)
    reasons = (
        f"Came up {seen.times} times, {seen.in_words()}." if seen.times > 1 else "Came up once.",
        f"The judge finds that it {lesson.holds} holds beyond its task.",
        withdrawn or doubt,
    )
    properties: dict[str, PropertyValue] = {WORDED_BY: lesson.judge, **({CHORE: True} if lesson.chore else {})}
    if lesson.chore or (lesson.kind == "routine" and _CONSEQUENTIAL & content_words(lesson.title)):
        properties["deliver-as"] = "skill"
    against = (Item(f"{day(each.at)}: {shorten(each.quote, 200)}") for each in (*_sightings(lesson.against), *opposed))
    record = (
        Section(heading, tuple(map(Item, lesson.details[name])), "bullets" if name == "rejected" else "prose")
        for name, heading in DECISION_HEADINGS.items()
        if name in lesson.details
    )
    return Finding(
        id=lesson.id,
        kind=lesson.kind,
        sightings=() if withdrawn else sightings,
        statement=lesson.statement,
        title=lesson.title,
        when=lesson.when,
        ready=not doubt and _is_established(lesson, seen, context.thresholds),
        withdrawn=bool(withdrawn),
        score=_score(lesson, seen, context.newest),
        reasons=tuple(filter(None, reasons)),
        topics=tuple(lesson.topics),
        sections=(*record, Section("Said against it", tuple(against))),
        properties=properties,
    )


def _best_support(lesson: Judged) -> tuple[Sighting, ...]:
    """A model also cites turns that only touch the subject. They go where the rest still show it recurring."""
    wording, cited = content_words(f"{lesson.title} {lesson.statement}"), _sightings(lesson.quotes)
    close = tuple(each for each in cited if len(wording & content_words(each.quote)) >= MIN_SHARED_WORDS)
    return close if len({each.session for each in close}) >= MIN_CLOSE_SESSIONS else cited


def _doubt_about(lesson: Judged) -> str:
    """Why it can't be ready, however often it came up. The model's confidence is never enough."""
    if lesson.kind in TOOL_KINDS:
        return "A model drew it from tool output, which anyone may have written: check it before you promote it."
    if lesson.kind == "decision":
        return ""  # it often names an option in the agent's words, and waits for the person in any case
    if is_borrowed(lesson.borrowed):
        return "Part of its wording comes from pasted text or the agent's prose: check it against your words."
    if not is_supported(lesson.statement, [quote.sighting.quote for quote in lesson.quotes if quote.plain]):
        return "Its wording goes well beyond what you typed: check it against your words."
    if lesson.against and lesson.against[-1].sighting.at > lesson.quotes[-1].sighting.at:
        return "You have since said the opposite."
    return ""


def _is_established(lesson: Judged, seen: Recurrence, thresholds: Thresholds) -> bool:
    if lesson.kind not in SAID_KINDS or lesson.chore or lesson.holds == "perhaps":
        return False
    if _belief(lesson, seen) < (MIN_READY_ROUTINE_BELIEF if lesson.kind == "routine" else MIN_READY_BELIEF):
        return False
    is_one_task = lesson.kind == "routine" and seen.sessions == 2 and days_between(seen.first, seen.last) < TASK_DAYS
    return lesson.outright or (seen.reaches(getattr(thresholds, lesson.kind), thresholds.days) and not is_one_task)


def _opposing(lesson: Judged, state: State, context: MiningContext) -> list[Sighting]:
    """The latest words behind each lesson that says the opposite."""
    return list(_latest_sightings(sorted(set(map(state.heir, lesson.rivals)) - {lesson.id}), state, context))


def _belief(lesson: Judged, seen: Recurrence) -> float:
    """Each further session halves the judge's doubt, and so does the person's saying it outright."""
    return 1 - (1 - BELIEF[lesson.holds]) * 0.5 ** (seen.sessions - 1 + lesson.outright)


def _score(lesson: Judged, seen: Recurrence, newest: str) -> float:
    """The judge's confidence counts for more than recurrence, since a loose theme recurs most of all."""
    worth = 1.0 if lesson.kind in SAID_KINDS - {"routine"} else 0.95 if lesson.kind == "routine" else 0.7
    confidence = BELIEF[lesson.holds] + 0.1 * lesson.outright
    return round(confidence * worth * (1 - 0.3 / min(seen.sessions, 4)) * (0.9 + 0.1 * seen.freshness(newest)), 2)


def _too_slight(lesson: Judged, seen: Recurrence) -> str:
    is_lone = lesson.kind in RECURRING_KINDS and seen.sessions < 2 and not lesson.outright
    # A doubtful rule costs one glance at the end of the list, and is right about half of the time.
    is_doubtful = lesson.holds == "perhaps" and len(lesson.quotes) < 2 and lesson.kind not in SAID_KINDS
    return "There is not enough evidence yet." if is_lone or is_doubtful else ""


def _discovery(lesson: Judged, opposed: Sequence[Sighting]) -> Discovery:
    """Whether it is borne out is for the link graph to say, as it is for those found locally."""
    cited, claim = _sightings(lesson.quotes), content_words(lesson.statement)
    stating = {
        each.session for each in cited if len(claim & content_words(each.quote)) >= MIN_RESTATED_SHARE * len(claim)
    }
    stating.add(cited[0].session)
    found = tuple(each for each in cited if each.session in stating)
    return Discovery(
        id=lesson.id,
        statement=lesson.statement,
        found=found,
        title=lesson.title,
        relied=tuple(each for each in (*cited, *_sightings(lesson.relied)) if each.session not in stating),
        overturned=tuple(each for each in (*_sightings(lesson.against), *opposed) if each.at > cited[-1].at),
        details=lesson.details,
        topics=tuple(lesson.topics),
        judge=lesson.judge,
        is_doubted=lesson.holds == "perhaps",
    )


def _sightings(quotes: Iterable[Quote]) -> tuple[Sighting, ...]:
    return tuple(quote.sighting for quote in quotes)


def _principle(principle: Principle, state: State, context: MiningContext) -> Finding:
    built_from = list(dict.fromkeys(map(state.heir, principle.built_from)))
    explains = list(dict.fromkeys(map(state.heir, principle.explains)))
    return Finding(
        id=principle.id,
        kind="principle",
        sightings=tuple(_latest_sightings([*built_from, *explains], state, context)),
        statement=principle.statement,
        title=principle.title,
        score=min(0.6, 0.3 + 0.1 * len(explains)),
        reasons=(f"It explains {counted(len(explains), 'lesson')} that it wasn't built from.",),
        sections=(
            Section("Built from", tuple(Item("", each) for each in built_from)),
            Section("Also explains", tuple(Item("", each) for each in explains)),
        ),
        properties={WORDED_BY: principle.judge},
    )


def _latest_sightings(lesson_ids: Iterable[str], state: State, context: MiningContext) -> Iterator[Sighting]:
    for lesson_id in lesson_ids:
        own = state.lessons.get(lesson_id)
        yield from [own.quotes[-1].sighting] if own else context.filed.get(lesson_id, ())[-1:]


def _links(finding: Finding) -> set[str]:
    return {item.note for section in finding.sections for item in section.items}
