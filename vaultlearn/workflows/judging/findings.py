"""Lays what the judge has concluded over the local findings. It calls no model."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from vaultlearn.ledger.sightings import SightingStore
from vaultlearn.llm.prompts import TOOL_KINDS, TYPED_KINDS
from vaultlearn.llm.state import Action, Judged, Principle, State, Suggestion, load_state
from vaultlearn.mining.miner import MiningContext
from vaultlearn.mining.recurrence import Recurrence, recurrence
from vaultlearn.model.finding import WORDED_BY, Finding, Item, Section
from vaultlearn.model.lesson import OPEN_STATUSES, SAID_KINDS, Lesson, Sighting
from vaultlearn.model.moments import day
from vaultlearn.model.proposal import Proposal
from vaultlearn.text.terminal import counted, shorten
from vaultlearn.text.words import content_words
from vaultlearn.workflows.judging.readiness import doubt_about, is_established
from vaultlearn.workflows.reviewing.proposals import file_proposal
from vaultlearn.workflows.workspace import Workspace

BELIEF = {"surely": 0.9, "probably": 0.65, "perhaps": 0.35}
LISTED_FROM = 0.5  # but for a correction: a doubtful one costs one glance at the end of the list
READY_FROM = 0.85
RECURRING_KINDS = TOOL_KINDS | {"routine"}  # nothing until they happen twice

_PROPOSALS: dict[Action, tuple[Literal["merge", "retire", "revise"], str]] = {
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
    judged = [_finding(lesson, context) for lesson in state.lessons.values()]
    noted = context.lessons.keys() | {finding.id for finding in judged if not finding.withdrawn}
    principles = [_principle(each, state, context) for each in state.principles.values() if each.explains]
    reported = {finding.id for finding in local}
    silent = [_as_it_stands(lesson) for lesson in context.lessons.values() if lesson.id not in reported]
    read = {turn for session in state.read for turn in state.turns_read(session)} - state.unjudged
    sure = [each for each in judged if each.kind != "routine" and state.lessons[each.id].holds == "surely"]
    cited = {sighting.turn for finding in sure for sighting in finding.sightings}

    def overruled(finding: Finding) -> Finding:
        # The judge doesn't see the options that the agent laid out, so only its certainty overrules a decision.
        return _overruled(finding, state, cited if finding.kind == "decision" else read, context)

    return [
        *judged,
        *(finding for finding in principles if _links(finding) <= noted),
        *map(overruled, local),
        *(finding for finding in map(overruled, silent) if finding.withdrawn),
    ]


def _propose(workspace: Workspace, suggestion: Suggestion, context: MiningContext) -> None:
    """The reason goes into a commit, so it points to the person's words and doesn't quote them."""
    note, other = context.lessons.get(suggestion.lesson), context.lessons.get(suggestion.other)
    if note is None or note.statement != suggestion.was:
        return
    verdict, why = _PROPOSALS[suggestion.action]
    for quote in suggestion.quotes[-1:]:
        why += f" on {day(quote.sighting.at)}, in session {quote.sighting.session}"
    successor = other.id if other and other.status == "promoted" else ""
    if verdict != "merge" or successor:
        proposal = Proposal(verdict, note.id, f"The judge finds that {why}.", successor, suggestion.statement or None)
        file_proposal(workspace, note, proposal)


def _overruled(finding: Finding, state: State, read: set[str], context: MiningContext) -> Finding:
    if finding.kind not in TYPED_KINDS:
        return finding
    note = context.lessons.get(finding.id)
    unread = tuple(sighting for sighting in finding.sightings if sighting.turn not in read)
    if finding.id in state.lessons or (note and (note.status not in OPEN_STATUSES or WORDED_BY in note.properties)):
        return replace(finding, sightings=unread)
    evidence = [*finding.sightings, *context.filed.get(finding.id, ())]
    if evidence and all(sighting.turn in read for sighting in evidence) and finding.id not in state.agreed:
        reason = "The judge read these turns, and drew no lesson from them or a different one."
        return replace(finding, sightings=(), ready=False, withdrawn=True, reasons=(reason,))
    return finding


def _as_it_stands(lesson: Lesson) -> Finding:
    return Finding(lesson.id, lesson.kind, (), lesson.statement, lesson.title, lesson.when, lesson.needs_wording)


def _finding(lesson: Judged, context: MiningContext) -> Finding:
    sightings = tuple(quote.sighting for quote in lesson.quotes)
    seen = recurrence([*sightings, *context.filed.get(lesson.id, ())])
    belief = _belief(lesson, seen)
    withdrawn = lesson.withdrawn or _too_slight(lesson, seen, belief)
    doubt = doubt_about(lesson)
    reasons = (
        f"Came up {seen.times} times, {seen.in_words()}." if seen.times > 1 else "Came up once.",
        f"The judge finds that it {lesson.holds} holds beyond its task.",
        withdrawn or doubt,
    )
    is_request = lesson.kind == "routine" and _CONSEQUENTIAL & content_words(lesson.title)
    against = (Item(f"{day(each.sighting.at)}: {shorten(each.sighting.quote, 200)}") for each in lesson.against)
    return Finding(
        id=lesson.id,
        kind=lesson.kind,
        sightings=() if withdrawn else sightings,
        statement=lesson.statement,
        title=lesson.title,
        when=lesson.when,
        ready=not doubt and belief >= READY_FROM and is_established(lesson, seen, context.thresholds),
        withdrawn=bool(withdrawn),
        score=_score(lesson, seen, belief, context.newest),
        reasons=tuple(filter(None, reasons)),
        sections=(Section("Said against it", tuple(against)),),
        properties={WORDED_BY: lesson.judge, **({"deliver-as": "skill"} if is_request else {})},
    )


def _belief(lesson: Judged, seen: Recurrence) -> float:
    """Each further session halves the judge's doubt."""
    return 1 - (1 - BELIEF[lesson.holds]) * 0.5 ** (seen.sessions - 1)


def _score(lesson: Judged, seen: Recurrence, belief: float, newest: str) -> float:
    """A rule is worth more than a step asked for as often, and either more than what a tool's output suggests."""
    worth = 1.0 if lesson.kind in SAID_KINDS - {"routine"} else 0.85 if lesson.kind == "routine" else 0.7
    return round(belief * worth * (1 - 0.4 / seen.sessions) * (0.9 + 0.1 * seen.freshness(newest)), 2)


def _too_slight(lesson: Judged, seen: Recurrence, belief: float) -> str:
    is_slight = (belief < LISTED_FROM and lesson.kind != "correction") or (
        lesson.kind in RECURRING_KINDS and seen.sessions < 2
    )
    return "There is not enough evidence yet." if is_slight else ""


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
