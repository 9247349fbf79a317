"""Links each candidate to its project, topics and sessions, and to the notes that a reader would go on to."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING

from vaultlearn.errors import VaultlearnError
from vaultlearn.graph.topics import topics_of
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model import times
from vaultlearn.model.graph import NoteMention
from vaultlearn.model.lesson import GLOBAL_SCOPE, LIBRARY_STATUSES, OPEN_STATUSES, Lesson
from vaultlearn.search.contradictions import contradicts
from vaultlearn.search.embedder import Embedder
from vaultlearn.search.similarity import LIKELY, lesson_similarity, share_scope
from vaultlearn.text.terminal import counted
from vaultlearn.text.words import FUNCTION_WORDS, content_words, overlap, stem, word_set, words
from vaultlearn.vault.backlinks import with_reason
from vaultlearn.vault.candidate import Candidate
from vaultlearn.vault.draft import Draft
from vaultlearn.vault.files import is_under, name_key
from vaultlearn.vault.links import note_title
from vaultlearn.vault.note import LINKS_HEADING, PROJECTS, TOPICS
from vaultlearn.vault.pages import PAGE_KINDS
from vaultlearn.workspace.lessons import Filed, kept_out_of_git
from vaultlearn.workspace.mining_context import addresses_in, graph_around, load_trails
from vaultlearn.workspace.pages import DISMISSED, Pages
from vaultlearn.workspace.search import load_embedder
from vaultlearn.workspace.session_notes import draft_session_notes
from vaultlearn.workspace.sync_state import SyncState, digest_of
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

Nearest = Sequence[tuple[Lesson, float]]  # each with its cosine

_FOLDERS = re.compile(r"(?<![^\s`(])(?:[^\s/\\`]*+[/\\]){2,}+")  # of an address or a long path
_UNSPACED_PAIR = re.compile(r"(?=([\u0e00-\u0e7f\u30a0-\u30ff\u3400-\u9fff]{2}))")
_CONDITION = re.compile(r"(?i)\b(?:when|whenever|if|unless|except|while|until|during)\b")
# Sharing these says nothing about two lessons.
_VAGUE_STEMS = frozenset(map(stem, word_set("""
    add ask change check code create current fail file finish first fix keep new next project repo run set try under
    update work
""")))  # fmt: skip


def link_notes(
    workspace: Workspace,
    draft: Draft,
    edited: Collection[Lesson] | None = None,
    grown: Collection[str] = (),
) -> None:
    """Adds the links, the session notes and the workshop's pages to the draft. It never touches the library.

    Unless `edited` is None, or a page or a name has come or gone, only some lessons are looked at: those that were
    edited or link to one that was, those that have `grown` in evidence or changed in the draft, and their neighbours.
    """
    vault, before = draft.vault, draft.catalog.lessons
    if SyncState.load(workspace.ledger).names != _names(draft, vault.path_keys):
        edited = None
    edited_ids = {lesson.id for lesson in (draft.lessons.values() if edited is None else edited)}
    linking = vault.linking_by_name([lesson.path for lesson in edited]) if edited else ()
    ids = {*grown, *edited_ids, *(vault.notes[path].lesson_id for path in linking)}
    touched = [each for each in draft.lessons.values() if each.id in ids or each is not before.get(each.id)]
    for lesson in _candidates(draft, touched):
        if lesson.status in DISMISSED and (PROJECTS in lesson.properties or "links" in lesson.digests):
            _rewrite(workspace, draft, lesson, Candidate.drop_links)
        elif lesson.status not in DISMISSED and TOPICS not in lesson.digests:
            topics = topics_of(lesson.statement, lesson.evidence)
            _rewrite(workspace, draft, lesson, partial(Candidate.write_topics, topics=topics))
    subjects, filed = Pages(workspace, draft), Filed(workspace, draft.lessons)
    subjects.drop_twins()
    visits = _Visits(workspace, draft)
    sessions = draft_session_notes(workspace, draft, subjects, filed, visits.by_note, touched, edited_ids)
    nearest = _nearest_lessons(draft, touched, load_embedder(workspace))
    ids = {*(lesson.id for lesson in touched), *nearest, *subjects.waiting_for_pages(touched)}
    lessons = [lesson for lesson in draft.lessons.values() if lesson.id in ids and lesson.status not in DISMISSED]
    if workspace.settings.workshop.track:  # git is asked once, and not for each lesson
        kept_out_of_git(workspace, draft, [*(each.path for each in draft.lessons.values()), *vault.searchable])
    graph = _found_in({other.id: other for found in nearest.values() for other, _ in found}.values())
    for lesson in _candidates(draft, draft.lessons.values() if edited else lessons):
        section = lesson.sections.get(LINKS_HEADING, "")
        if lesson.id in ids and lesson.status not in DISMISSED:
            related = dict(islice(_relatives(graph, lesson, nearest.get(lesson.id, ())), MAX_RELATED))
            section = _section(workspace, draft, lesson, related | visits.with_quotes_of(lesson), sessions)
        properties = subjects.new_links(lesson) if lesson.status not in DISMISSED else {}
        if properties or section != lesson.sections.get(LINKS_HEADING, ""):
            _rewrite(workspace, draft, lesson, partial(_with_links, section, properties))
    subjects.update_workshop(None if edited is None or edited else touched)
    SyncState.update(workspace.ledger, names=_names(draft, draft.path_keys))


def _names(draft: Draft, path_keys: Iterable[str]) -> str:
    """A digest of the pages' names, wherever they are, and of the names of the person's own notes."""
    homes = (draft.folders.workshop, draft.folders.library)
    folders = tuple(name_key(f"{home}/{kind}s/") for home in homes for kind in PAGE_KINDS)
    pages = "/".join(sorted([key.rpartition("/")[2] for key in path_keys if key.startswith(folders)]))
    own = [(path, note.aliases) for path, note in draft.vault.searchable.items() if not note.lesson_id]
    return digest_of(pages, own)


def _section(
    workspace: Workspace, draft: Draft, lesson: Lesson, reasons: Mapping[str, str], sessions: Mapping[str, str]
) -> str:
    """Its links: to the notes that there are `reasons` for, and to the notes of the sessions that it quotes."""
    is_tracked = workspace.settings.workshop.track
    barred = {lesson.path, *(kept_out_of_git(workspace, draft, reasons) if is_tracked else ())}
    items = [
        f"- {with_reason(draft.link(lesson.path, path), why)}" for path, why in reasons.items() if path not in barred
    ]
    quoted = dict.fromkeys(sessions[each.session] for each in lesson.evidence if each.session in sessions)
    if quoted and not is_tracked and is_under(lesson.path, draft.folders.workshop):
        items.append(f"- Quoted from {', '.join(draft.link(lesson.path, path) for path in quoted)}")
    return "\n".join(items)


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


class _Visits:
    """Where sessions read, edited or named the person's notes and the library's."""

    def __init__(self, workspace: Workspace, draft: Draft) -> None:
        self._workspace, self._draft = workspace, draft
        self._in = cache(self._read)
        self._session = cache(SessionStore(workspace.ledger).get)

    def by_note(self, session: str) -> dict[str, str]:
        return {path: mention.how for path, mention in self._in(session)}

    def with_quotes_of(self, lesson: Lesson) -> dict[str, str]:
        """The notes opened with no typed turn between that and a quote, or near it and on the same subject."""
        nearest: dict[str, str] = {}
        for sighting in () if lesson.is_chore else lesson.evidence:
            for path, mention in self._in(sighting.session):
                start, end = sorted((sighting.at, mention.sighting.at))
                if path not in nearest and times.days_between(start, end) <= MAX_VISIT_GAP_DAYS:
                    session = self._session(sighting.session)
                    is_same_exchange = not any(start < turn.at < end for turn in (session.turns if session else ()))
                    if is_same_exchange or shared_subject(note_title(path), f"{lesson.statement} {sighting.quote}", 1):
                        nearest[path] = f"{mention.how} when this came up"
        return dict(sorted(nearest.items())[:MAX_VISITED])

    def _read(self, session: str) -> list[tuple[str, NoteMention]]:
        vault = self._draft.vault
        trails = load_trails(self._workspace, [session]) if vault.searchable else []
        met = {addresses_in(vault).resolve(each.target) or "" for trail in trails for each in trail.mentions}
        if not (paths := sorted(filter(self._draft.has_file, met & vault.searchable.keys()))):
            return []
        graph = graph_around(vault, trails)
        visits = ((path, mention) for path in paths for mention in graph.visits(path))
        # An id echoes what we delivered.
        return [(path, mention) for path, mention in visits if mention.target != vault.searchable[path].lesson_id]


def _found_in(lessons: Iterable[Lesson]) -> "LinkGraph":
    from vaultlearn.graph.link_graph import LinkGraph  # networkx is slow to load

    graph = LinkGraph([])
    for lesson in lessons:
        for sighting in lesson.evidence:
            graph.record(lesson.path, "found in", sighting)
    return graph


def _nearest_lessons(draft: Draft, touched: Iterable[Lesson], embedder: Embedder) -> dict[str, Nearest]:
    """For each touched lesson and each of its neighbours, by id. Chores and archived notes have none."""
    live = (each for each in draft.lessons.values() if each.status in (*OPEN_STATUSES, "approved", "promoted"))
    lessons = sorted((each for each in live if each.statement and not each.is_chore), key=lambda each: each.id)
    rows = {lesson.id: row for row, lesson in enumerate(lessons)}
    wanted = [lesson.id for lesson in touched if lesson.id in rows]
    if len(lessons) < 2 or not wanted:
        return {}
    vectors = embedder.embed([lesson.statement for lesson in lessons])

    def nearest_to(lesson_id: str) -> Nearest:
        cosines = (vectors @ vectors[rows[lesson_id]]).round(3)
        near = sorted((cosines >= MIN_MEETING_COSINE).nonzero()[0], key=lambda row: -cosines[row])
        return [(lessons[row], float(cosines[row])) for row in near[: 2 * MAX_RELATED + 1]]

    found = {lesson_id: nearest_to(lesson_id) for lesson_id in wanted}
    neighbours = {other.id for near in found.values() for other, _ in near} - found.keys()
    return found | {lesson_id: nearest_to(lesson_id) for lesson_id in neighbours}


def _relatives(graph: "LinkGraph", lesson: Lesson, nearest: Nearest) -> Iterator[tuple[str, str]]:
    """The path of each, with the reason."""
    meetings = graph.meetings(lesson.path) if len(nearest) > 1 else {}
    for other, cosine in nearest:
        meeting = meetings.get(other.path)
        if other.id != lesson.id and (reason := relation(lesson, other, cosine)):
            yield other.path, reason
        elif meeting and meeting.sessions >= MIN_MEETINGS and shared_subject(lesson.statement, other.statement, 1):
            yield other.path, f"came up together in {counted(meeting.sessions, 'session')}"
