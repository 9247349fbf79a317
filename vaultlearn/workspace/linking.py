"""Links each candidate to its project, topics and sessions, and to the notes that a reader would go on to."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from vaultlearn.errors import VaultlearnError
from vaultlearn.graph.topics import topics_of
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model import times
from vaultlearn.model.graph import NoteMention, VaultNote
from vaultlearn.model.lesson import GLOBAL_SCOPE, LIBRARY_STATUSES, OPEN_STATUSES, Lesson, Sighting
from vaultlearn.search.contradictions import contradicts
from vaultlearn.search.similarity import LIKELY, lesson_similarity, share_scope
from vaultlearn.text.terminal import counted
from vaultlearn.text.words import FUNCTION_WORDS, content_words, overlap, stem, word_set, words
from vaultlearn.vault.backlinks import with_reason
from vaultlearn.vault.candidate import Candidate
from vaultlearn.vault.draft import Draft
from vaultlearn.vault.files import is_under, name_key, signature
from vaultlearn.vault.links import note_title
from vaultlearn.vault.note import LINKS_HEADING, PROJECTS, TOPICS
from vaultlearn.vault.pages import PAGE_KINDS
from vaultlearn.workspace.lessons import kept_out_of_git
from vaultlearn.workspace.mining_context import load_trails
from vaultlearn.workspace.pages import DISMISSED, Pages
from vaultlearn.workspace.search import load_embedder
from vaultlearn.workspace.session_notes import draft_session_notes, sessions_to_draft
from vaultlearn.workspace.workspace import Workspace

if TYPE_CHECKING:
    from vaultlearn.graph.link_graph import LinkGraph

MAX_RELATED = 3
MAX_VISITED = 5
MIN_RELATED_COSINE = 0.55
MIN_SAME_SUBJECT_COSINE = 0.63  # where shared words are the only other sign
MIN_MEETING_COSINE = 0.45
MIN_SHARED_WORDS = 2
MIN_SHARED_PAIRS = 4
MIN_PAIR_OVERLAP = 0.25
MIN_MEETINGS = 2
MAX_VISIT_GAP_DAYS = 2 / 24

SightingsByLesson = Mapping[str, Sequence[Sighting]]  # by lesson id
Visits = Mapping[str, Sequence[tuple[str, NoteMention]]]  # by session, each with the note's path
Nearest = Sequence[tuple[Lesson, float]]  # each with its cosine

_LINKED_MARK = "linked"
_FOLDERS = re.compile(r"(?<![^\s`(])(?:[^\s/\\`]*+[/\\]){2,}+")  # of an address or a long path
_UNSPACED_PAIR = re.compile(r"(?=([\u0e00-\u0e7f\u30a0-\u30ff\u3400-\u9fff]{2}))")
_CONDITION = re.compile(r"(?i)\b(?:when|whenever|if|unless|except|while|until|during)\b")
# Sharing these says nothing about two lessons.
_VAGUE_STEMS = frozenset(map(stem, word_set("""
    add ask change check code create current fail file finish first fix keep new next project repo run set try under
    update work
""")))  # fmt: skip


class Relative(NamedTuple):
    path: str
    reason: str


def link_notes(
    workspace: Workspace, draft: Draft, filed: SightingsByLesson, found: Collection[str] | None = None
) -> None:
    """Adds the links, the session notes and the workshop's pages to the draft. It never touches the library.

    `found` are the lessons that have gained evidence. If the vault is otherwise as the last run left it, only those,
    the lessons that the draft has changed, and their neighbours are looked at.
    """
    before = draft.catalog.lessons
    state = _state(workspace, draft, before.values(), (name_key(file.path) for file in draft.catalog.files))
    is_partial = found is not None and workspace.ledger.mark(_LINKED_MARK) == state
    touched = [
        lesson
        for lesson in draft.lessons.values()
        if not is_partial or lesson.id in (found or ()) or lesson != before.get(lesson.id)
    ]
    _link(workspace, draft, filed, touched, is_partial=is_partial)
    workspace.ledger.set_mark(_LINKED_MARK, _state(workspace, draft, draft.lessons.values(), draft.path_keys))


def _state(workspace: Workspace, draft: Draft, lessons: Iterable[Lesson], path_keys: Iterable[str]) -> str:
    """Changes with a verdict, and with any edit, move or deletion that bears on links."""
    folders = tuple(name_key(f"{draft.folders.workshop}/{kind}s/") for kind in PAGE_KINDS)
    pages = sorted(key for key in path_keys if key.startswith(folders))
    notes = sorted((e.id, e.path, e.status, e.statement, e.scope, e.list_of(TOPICS)) for e in lessons)
    others = signature(file for file in draft.catalog.files if not is_under(file.path, draft.folders.workshop))
    return hashlib.sha256(ascii((workspace.settings, pages, notes, others)).encode()).hexdigest()


def _link(
    workspace: Workspace, draft: Draft, filed: SightingsByLesson, touched: list[Lesson], *, is_partial: bool
) -> None:
    for lesson in _candidates(draft, touched):
        if lesson.status in DISMISSED and (PROJECTS in lesson.properties or "links" in lesson.digests):
            _rewrite(workspace, draft, lesson, Candidate.drop_links)
        elif lesson.status not in DISMISSED and TOPICS not in lesson.digests:
            topics = topics_of(lesson.statement, lesson.evidence)
            _rewrite(workspace, draft, lesson, partial(Candidate.write_topics, topics=topics))
    subjects, nearest = Pages(workspace, draft), _nearest_lessons(workspace, draft, touched)
    subjects.drop_twins()
    ids = {*(lesson.id for lesson in touched), *nearest, *(subjects.waiting_for_pages(touched) if is_partial else ())}
    lessons = [lesson for lesson in draft.lessons.values() if lesson.id in ids and lesson.status not in DISMISSED]
    near = {other.id: other for found in nearest.values() for other, _ in found}.values()
    at_hand = sessions_to_draft(workspace, filed, [*lessons, *near]) if is_partial else None
    graph = _graph(workspace, draft, near, at_hand)
    visits, typed = _visits(draft, graph), cache(partial(_times_typed, workspace))
    visited = {session: {path: mention.how for path, mention in found} for session, found in visits.items()}
    sessions = draft_session_notes(workspace, draft, subjects, filed, visited, lessons if is_partial else None)
    is_tracked = workspace.settings.workshop.track
    paths = [*(each.path for each in draft.lessons.values()), *(path for found in visited.values() for path in found)]
    ignored = kept_out_of_git(workspace, draft, paths) if is_tracked else set()
    for lesson in _candidates(draft, lessons):
        related = list(_relatives(graph, lesson, nearest.get(lesson.id, ())))[:MAX_RELATED]
        opened = _visited_with(lesson, filed.get(lesson.id, ()), visits, typed)
        items = [
            f"- {with_reason(draft.link(lesson.path, path), reason)}"
            for path, reason in dict([*related, *opened]).items()
            if path not in ignored and path != lesson.path
        ]
        quoted = dict.fromkeys(sessions[each.session] for each in lesson.evidence if each.session in sessions)
        if quoted and not is_tracked and is_under(lesson.path, draft.folders.workshop):
            items.append(f"- Quoted from {', '.join(draft.link(lesson.path, path) for path in quoted)}")
        links, properties = "\n".join(items), subjects.new_links(lesson)
        if properties or links != lesson.sections.get(LINKS_HEADING, ""):
            _rewrite(workspace, draft, lesson, partial(_with_links, links, properties))
    subjects.update_workshop(lessons if is_partial else None)


def _with_links(section: str, properties: Mapping[str, Sequence[str]], note: Candidate) -> Candidate:
    return note.write_section(LINKS_HEADING, section).set_links(properties)


def relation(lesson: Lesson, other: Lesson, cosine: float) -> str:
    """How `other` bears on the lesson, or "" if a reader would not go on to it."""
    if cosine < MIN_RELATED_COSINE:
        return ""
    if not (lesson.needs_wording or other.needs_wording):
        if contradicts(lesson.statement, other.statement):
            return "conflicts with this one" if share_scope(lesson, other) else "another project does otherwise"
        if _narrows(lesson, other):
            return "the wider lesson, which this one narrows"
        if _narrows(other, lesson):
            return "narrows this one"
        if lesson_similarity(lesson, other, cosine) >= LIKELY:
            return "says much the same"
    return shared_subject(lesson.statement, other.statement) if cosine >= MIN_SAME_SUBJECT_COSINE else ""


def shared_subject(text: str, other: str, least: float = MIN_SHARED_WORDS) -> str:
    """The words that both have, as a reason. One word in common is no reason."""
    mine, theirs = _telling_words(text), _telling_words(other)
    shared = [word for key, word in mine.items() if key in theirs]
    pairs = sum(bool(_UNSPACED_PAIR.match(word)) for word in shared)
    # Pairs of characters overlap, and many are grammar, so they count only where the texts have much in common.
    is_alike = pairs >= MIN_SHARED_PAIRS and overlap(frozenset(mine), frozenset(theirs)) >= MIN_PAIR_OVERLAP
    return f"both speak of {', '.join(shared[:4])}" if is_alike or len(shared) - pairs >= least else ""


def _telling_words(text: str) -> dict[str, str]:
    """By stem. Numbers, folders and extensions tell nothing. A script without spaces gives pairs of characters."""
    text = _FOLDERS.sub(" ", text)
    spaced = (word for word in words(text) if len(word) > 2 or word in ("ci", "pr", "uv", "db", "ui"))
    found = {stem(word): word for word in spaced if word not in FUNCTION_WORDS and not word.isdigit()}
    pairs = {pair: pair for pair in _UNSPACED_PAIR.findall(text)}
    return {key: word for key, word in (found | pairs).items() if key not in _VAGUE_STEMS}


def _narrows(lesson: Lesson, wider: Lesson) -> bool:
    """It says all that the other does, under a condition or in fewer projects."""
    if not (stems := content_words(wider.statement)) or not stems <= content_words(lesson.statement):
        return False
    if not lesson_similarity(lesson, wider, 1.0):  # another kind, or the opposite
        return False
    has_condition = bool(_CONDITION.search(lesson.statement)) and not _CONDITION.search(wider.statement)
    return has_condition or (GLOBAL_SCOPE in wider.scope and GLOBAL_SCOPE not in lesson.scope)


def _candidates(draft: Draft, lessons: Iterable[Lesson]) -> list[Lesson]:
    return [
        lesson
        for lesson in lessons
        if lesson.status not in LIBRARY_STATUSES
        and lesson.id not in draft.duplicated
        and not is_under(lesson.path, draft.folders.library)
    ]


def _rewrite(workspace: Workspace, draft: Draft, lesson: Lesson, change: Callable[[Candidate], Candidate]) -> None:
    try:
        draft.write(lesson.path, change(draft.note(lesson)).text)
    except VaultlearnError as error:
        workspace.reporter.warn(f"{lesson.path} was not linked. {error.problem}")


def _graph(workspace: Workspace, draft: Draft, lessons: Iterable[Lesson], sessions: set[str] | None) -> "LinkGraph":
    from vaultlearn.graph.link_graph import LinkGraph  # networkx is slow to load

    vault = draft.vault
    trails = load_trails(workspace, sessions) if vault.searchable else []
    # Only a lesson's links are read: they tell which visits we led to.
    notes = [
        vault.describe(path) if note.lesson_id else VaultNote(path, note_title(path), "")
        for path, note in (vault.notes.items() if any(trail.mentions for trail in trails) else ())
    ]
    graph = LinkGraph(notes, trails, str(vault.root))
    for lesson in lessons:
        for sighting in lesson.evidence:
            graph.record(lesson.path, "found in", sighting)
    return graph


def _visits(draft: Draft, graph: "LinkGraph") -> Visits:
    """By session, where it read, edited or named the person's notes and the library's."""
    visits = defaultdict(list)
    for path in filter(draft.has_file, draft.vault.searchable):
        for mention in graph.visits(path):
            if mention.target != draft.vault.searchable[path].lesson_id:  # an id echoes what we delivered
                visits[mention.sighting.session].append((path, mention))
    return visits


def _visited_with(
    lesson: Lesson, sightings: Sequence[Sighting], visits: Visits, typed: Callable[[str], Sequence[str]]
) -> list[Relative]:
    """The notes opened with no typed turn between that and a quote, or near it and on the same subject."""
    nearest: dict[str, str] = {}
    for sighting in () if lesson.is_chore else sightings:
        for path, mention in visits.get(sighting.session, ()):
            start, end = sorted((sighting.at, mention.sighting.at))
            if path not in nearest and times.days_between(start, end) <= MAX_VISIT_GAP_DAYS:
                is_same_exchange = not any(start < at < end for at in typed(sighting.session))
                if is_same_exchange or shared_subject(note_title(path), f"{lesson.statement} {sighting.quote}", 1):
                    nearest[path] = f"{mention.how} when this came up"
    return [Relative(*each) for each in sorted(nearest.items())][:MAX_VISITED]


def _times_typed(workspace: Workspace, session_id: str) -> list[str]:
    session = SessionStore(workspace.ledger).get(session_id)
    return [turn.at for turn in session.turns] if session else []


def _nearest_lessons(workspace: Workspace, draft: Draft, touched: Iterable[Lesson]) -> dict[str, Nearest]:
    """For each touched lesson and each of its neighbours, by id. Chores and archived notes have none."""
    live = (each for each in draft.lessons.values() if each.status in (*OPEN_STATUSES, "approved", "promoted"))
    lessons = sorted((each for each in live if each.statement and not each.is_chore), key=lambda each: each.id)
    rows = {lesson.id: row for row, lesson in enumerate(lessons)}
    wanted = [lesson.id for lesson in touched if lesson.id in rows]
    if len(lessons) < 2 or not wanted:
        return {}
    vectors = load_embedder(workspace).embed([lesson.statement for lesson in lessons])

    def nearest_to(lesson_id: str) -> Nearest:
        cosines = (vectors @ vectors[rows[lesson_id]]).round(3)
        near = sorted((cosines >= MIN_MEETING_COSINE).nonzero()[0], key=lambda row: -cosines[row])
        return [(lessons[row], float(cosines[row])) for row in near[: 2 * MAX_RELATED + 1]]

    found = {lesson_id: nearest_to(lesson_id) for lesson_id in wanted}
    neighbours = {other.id for near in found.values() for other, _ in near} - found.keys()
    return found | {lesson_id: nearest_to(lesson_id) for lesson_id in neighbours}


def _relatives(graph: "LinkGraph", lesson: Lesson, nearest: Nearest) -> Iterator[Relative]:
    meetings = graph.meetings(lesson.path) if len(nearest) > 1 else {}
    for other, cosine in nearest:
        meeting = meetings.get(other.path)
        if other.id != lesson.id and (reason := relation(lesson, other, cosine)):
            yield Relative(other.path, reason)
        elif meeting and meeting.sessions >= MIN_MEETINGS and shared_subject(lesson.statement, other.statement, 1):
            yield Relative(other.path, f"came up together in {counted(meeting.sessions, 'session')}")
