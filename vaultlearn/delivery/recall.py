"""`recall`: ranks the promoted lessons for a task, and gives a note as an agent may read it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from vaultlearn.config.folders import make_private
from vaultlearn.config.settings import DEFAULT_MODEL
from vaultlearn.delivery.export.target import agent_text, lesson_line
from vaultlearn.delivery.log import record_delivery
from vaultlearn.delivery.snapshot import MIN_ERROR_CHARACTERS, deliverable, trigger_of
from vaultlearn.delivery.terms import TermWeights
from vaultlearn.errors import VaultlearnError
from vaultlearn.hooks.matching import FOREIGN_FUNCTION_WORDS, SHORT_FORMS, keywords, scores
from vaultlearn.ledger.journals import read_feedback
from vaultlearn.mining.clauses import clauses, gist
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson
from vaultlearn.model.standing import record_of
from vaultlearn.model.times import now
from vaultlearn.search.index import IndexUnavailableError, NoteIndex
from vaultlearn.text.decoding import read_text
from vaultlearn.text.projects import locate
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import one_line, printable, shorten
from vaultlearn.text.words import FUNCTION_WORDS, content_words, count_tokens, words
from vaultlearn.vault.files import MAX_NOTE_BYTES, name_key
from vaultlearn.vault.library import is_personal
from vaultlearn.vault.links import note_title
from vaultlearn.workspace.projects import Projects
from vaultlearn.workspace.search import NoteSearch
from vaultlearn.workspace.workspace import Workspace

MIN_FIT = 0.33
MEANING_ALONE = 0.6  # what a cosine is worth with no word in common
ERROR_FIT = 0.9
SEEDS = 3
LINK_WORTH = 0.2
RECORD_WORTH = 0.3
_SHORT_FORM = re.compile(rf"(?<![\w./-])({'|'.join(SHORT_FORMS)})s?(?![\w/-]|\.\w)", re.IGNORECASE | re.ASCII)

LIMIT = 5
TOKENS = 600
MAX_TASK_CHARACTERS = 100_000
CLAUSES_AT_EACH_END = 4
OPENING_CHARACTERS = 500
NEAREST = 50
INDEX_FOLDER = "recall"

MAX_NOTE_CHARACTERS = 20_000


class Fit(NamedTuple):
    score: float
    why: str


def spelled_out(text: str) -> str:
    """Neither keywords nor a small model know that "PR" is "pull request". Paths and file names stay as they are."""
    return _SHORT_FORM.sub(lambda found: SHORT_FORMS[found[1].lower()], text)


def fits(
    parts: Sequence[str], lessons: Sequence[Lesson], cosines: Sequence[Mapping[str, float]] | None
) -> dict[str, Fit]:
    """Each lesson's best fit to any part of the task. `cosines` has, for each part, those that can be trusted."""
    terms = TermWeights([(each.statement, " ".join([trigger_of(each), *each.list_of("paths")])) for each in lessons])
    best: dict[str, Fit] = {}
    for number, part in enumerate(parts):
        matches = scores(part, terms.look_up(set(keywords(part))))
        shared = {lessons[position].id: (score, is_telling) for position, score, is_telling in matches}
        nearest = cosines[number] if cosines else {}
        for lesson_id in shared.keys() | nearest.keys():
            overlap, is_telling = shared.get(lesson_id, (0.0, False))
            if (cosine := nearest.get(lesson_id)) is None:
                fit = Fit(overlap * is_telling, "keywords")
            else:
                why = "keywords and meaning" if overlap else "meaning"
                fit = Fit(max((cosine + overlap) / 2, MEANING_ALONE * cosine), why)
            best[lesson_id] = max(fit, best.get(lesson_id, fit))
    return best


def _is_english(text: str) -> bool:
    """By its letters and its small words. Code spans, and names from code, count for neither side."""
    found = words("".join(text.split("`")[::2]))
    foreign = sum(word in FOREIGN_FUNCTION_WORDS or not word.isascii() for word in found)
    return foreign <= sum(word in FUNCTION_WORDS for word in found)


def rank(found: Mapping[str, Fit], linked: Mapping[str, float], records: Mapping[str, float]) -> dict[str, Fit]:
    """Those that fit, best first. A link can lift a near miss; a record, from -1 to 1, changes only the order."""
    ranked = {}
    for lesson_id, (score, why) in found.items():
        if score + LINK_WORTH * linked.get(lesson_id, 0.0) >= MIN_FIT:
            weighed = max(score, MIN_FIT) * (1 + RECORD_WORTH * records.get(lesson_id, 0.0))
            ranked[lesson_id] = Fit(weighed, why if score >= MIN_FIT else "linked to a lesson that fits")
    return dict(sorted(ranked.items(), key=lambda item: (-item[1].score, item[0])))


def track_record(lesson: Lesson, balance: float) -> float:
    """From -1 to 1, and near 0 on few reports. `balance` is its help less its harm."""
    balance += 2 * (lesson.standing == "proven")
    return balance / (abs(balance) + 3)


class Recalled(NamedTuple):
    lesson: Lesson
    relevance: float
    why: str
    line: str  # as an agent gets it


class Library:
    """The lessons that may be delivered, as the vault holds them now. Keep one for several questions."""

    def __init__(self, workspace: Workspace, *, shared_only: bool = False) -> None:
        self.workspace = workspace
        self.search = NoteSearch(workspace)
        vault = self.search.vault
        self._projects = Projects(workspace)
        self._indexed = self._projects.rescoped(deliverable(vault.catalog))
        self.lessons = [each for each in self._indexed if not (shared_only and is_personal(each, vault.folders))]
        self._scopes = {name.casefold() for lesson in self.lessons for name in lesson.scope}

    def project_named(self, reference: str) -> str:
        """A project can be given by its name, its origin or a folder in it."""
        project = reference if reference.casefold() in self._scopes else self._projects.resolve(reference)
        if not self._knows(project):
            self.workspace.reporter.notice(f"No project is called `{project}`, so only global lessons were searched.")
        return project

    def project_at(self, folder: Path) -> str | None:
        """None for the vault, and for a folder that is no project's."""
        project, place = self._projects.known().name_at(str(folder)), locate(str(folder))
        is_in_vault = folder.resolve().is_relative_to(self.workspace.root)
        is_a_project = (place.is_checkout or self._knows(place.short_name)) and not is_in_vault
        return project if is_a_project or self._knows(project) else None

    def recall(self, task: str, project: str | None, limit: int = LIMIT, tokens: int = TOKENS) -> list[Recalled]:
        """Best first. With no project, every project's lessons are searched."""
        parts = _parts(task)
        lessons = {each.id: each for each in self.lessons if project is None or each.applies_to(project)}
        if not lessons or not parts:
            return []
        in_scope = list(lessons.values())
        found, quoted = fits(parts, in_scope, self._cosines(parts, lessons)), one_line(task).casefold()
        for lesson in in_scope:
            errors = (one_line(error).casefold() for error in lesson.list_of("error"))
            if any(len(error) >= MIN_ERROR_CHARACTERS and error in quoted for error in errors):
                found[lesson.id] = Fit(ERROR_FIT, "its error")
        recalled: list[Recalled] = []
        for lesson_id, (score, why) in rank(found, self._linked(found, lessons), self._records(in_scope)).items():
            lesson = replace(lessons[lesson_id], statement=redact(lessons[lesson_id].statement))
            names_scope = project is None and GLOBAL_SCOPE not in lesson.scope
            line = lesson_line(lesson, lead=f"({agent_text(', '.join(lesson.scope))}) " if names_scope else "")
            if len(recalled) < limit and count_tokens(line) <= tokens:
                recalled.append(Recalled(lesson, round(score, 3), why, line))
                tokens -= count_tokens(line)
        return recalled

    def _knows(self, project: str) -> bool:
        return project.casefold() in self._scopes or project in self._projects.names()

    def _cosines(self, parts: Sequence[str], lessons: Mapping[str, Lesson]) -> list[dict[str, float]] | None:
        """The lessons have an index to themselves, so a recall never waits for the person's own notes to be indexed."""
        workspace, statements = self.workspace, {each.id: spelled_out(each.statement) for each in self._indexed}
        folder = make_private(workspace.cache_folder / INDEX_FOLDER)
        index = NoteIndex(folder, workspace.user.index.server, self.search.embedder, workspace.reporter)
        try:
            nearest = index.search(statements, parts, NEAREST, among=lessons.keys())
        except IndexUnavailableError as error:
            workspace.reporter.warn(f"Only keywords were matched. {error.problem} {error.fix}")
            return None
        # To a model of English, any two texts in another language look alike.
        can_read = _is_english if workspace.user.embedding.model in (DEFAULT_MODEL, "lexical") else bool
        readable = [lesson_id for lesson_id in lessons if can_read(statements[lesson_id])]
        return [
            {lesson_id: hits.get(lesson_id, 0.0) for lesson_id in readable} if can_read(part) else {}
            for part, hits in zip(parts, map(dict, nearest), strict=True)
        ]

    def _linked(self, found: Mapping[str, Fit], lessons: Mapping[str, Lesson]) -> dict[str, float]:
        """Links are followed from the best few that fit."""
        best = sorted(found, key=lambda lesson_id: (-found[lesson_id].score, lesson_id))[:SEEDS]
        seeds = {lessons[each].path: found[each].score for each in best if found[each].score >= MIN_FIT}
        known = {path: weight for path, weight in seeds.items() if path in self.search.vault.notes}
        reached = self.search.neighbours(known) if known else {}
        return {lesson.id: reached[lesson.path] for lesson in lessons.values() if lesson.path in reached}

    def _records(self, lessons: Sequence[Lesson]) -> dict[str, float]:
        times, today = defaultdict(list), now()
        for report in read_feedback(self.workspace.data_folder):
            times[report.lesson, report.helped].append(report.at)
        records = ((each, record_of(times[each.id, True], times[each.id, False], today)) for each in lessons)
        return {lesson.id: track_record(lesson, record.balance) for lesson, record in records}


def recall(
    workspace: Workspace,
    task: str,
    project: str | None = None,
    *,
    folder: Path | None = None,
    limit: int = LIMIT,
    tokens: int = TOKENS,
    shared_only: bool = False,
    event: str = "recall",
    **whom: str,
) -> list[Recalled]:
    """Logs each lesson as delivered. Without a project it is that of `folder`, if that is in one."""
    library = Library(workspace, shared_only=shared_only)
    if project is not None:
        project = library.project_named(project)
    elif folder:
        project = library.project_at(folder)
    recalled = library.recall(task, project, limit, tokens)
    for each in recalled:
        record_delivery(workspace, each.lesson.id, event, tokens=count_tokens(each.line), project=project or "", **whom)
    return recalled


def as_context(recalled: Sequence[Recalled]) -> str:
    to_do = "\n".join(each.line for each in recalled if not each.lesson.is_warning)
    to_avoid = "\n".join(each.line for each in recalled if each.lesson.is_warning)
    return "\n\n".join(filter(None, (to_do, to_avoid and f"Avoid:\n{to_avoid}")))


def _parts(task: str) -> list[str]:
    """Its opening as a whole, and its clauses: a lesson often fits one clause of a long task."""
    if len(task) > MAX_TASK_CHARACTERS:
        raise VaultlearnError(f"The task is over {MAX_TASK_CHARACTERS:,} characters.", "Describe it in a few lines.")
    if not (text := spelled_out(redact(printable(task))).strip()):
        raise VaultlearnError("The task is empty.", 'Say what you are about to do, for example: "run the tests".')
    found = [part for part in map(gist, clauses(text)) if content_words(part)]
    ends = found[:CLAUSES_AT_EACH_END] + found[CLAUSES_AT_EACH_END:][-CLAUSES_AT_EACH_END:]
    parts = ends if len(found) == 1 else [*ends, text[:OPENING_CHARACTERS]]
    return [part for part in dict.fromkeys(parts) if content_words(part)]


def read_note_for_agent(workspace: Workspace, reference: str, project: str) -> str:
    """A lesson of the project, or a note that one links to. The reference is looked up, never opened as a path."""
    library = Library(workspace)
    lessons = {lesson.path: lesson for lesson in library.lessons if lesson.applies_to(project)}
    notes = library.search.vault.searchable
    linked = {target for path in lessons.keys() & notes.keys() for target in library.search.vault.describe(path).links}
    readable = [path for path, note in notes.items() if path in lessons or (path in linked and not note.lesson_id)]
    wanted = name_key(reference.strip().strip("[]").replace("\\", "/")).removesuffix(".md")
    by_place = (
        path for path in readable if wanted in (name_key(path).removesuffix(".md"), notes[path].lesson_id or None)
    )
    by_title = (path for path in readable if wanted == name_key(note_title(path)))
    path = next(by_place, None) or next(by_title, None)
    if path is None or (workspace.root / path).is_symlink():
        raise VaultlearnError(
            f"There is no note `{shorten(reference, 200)}` that an agent in this project may read.",
            "Use an id from `recall`, or the title or path of a note that a lesson links to.",
        )
    text = shorten(redact(printable(read_text(workspace.root / path, MAX_NOTE_BYTES))), MAX_NOTE_CHARACTERS)
    if path in lessons:
        record_delivery(workspace, lessons[path].id, "mcp", tokens=count_tokens(text), project=project)
    return text
