"""`recall`: the promoted lessons that fit a task, within a token budget."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from vaultlearn.config.folders import make_private
from vaultlearn.delivery.snapshot import role_of
from vaultlearn.delivery.views.wording import agent_text, lesson_line
from vaultlearn.effect.standing import record_of
from vaultlearn.errors import VaultlearnError
from vaultlearn.hooks.journal import count_tokens
from vaultlearn.ledger.feedback import read_feedback
from vaultlearn.mining.clauses import clauses, gist
from vaultlearn.model import moments
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson
from vaultlearn.search import ranking
from vaultlearn.search.index import IndexUnavailableError, NoteIndex
from vaultlearn.text.projects import plain_origin
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import printable
from vaultlearn.text.words import content_words
from vaultlearn.vault.catalog import load_catalog
from vaultlearn.vault.library import is_personal
from vaultlearn.workflows.delivering.deliveries import record_delivery
from vaultlearn.workflows.delivering.snapshot import deliverable
from vaultlearn.workflows.projects import Projects, project_of
from vaultlearn.workflows.related import NoteSearch
from vaultlearn.workflows.workspace import Workspace

LIMIT = 5
TOKENS = 600
MAX_TASK_CHARACTERS = 100_000
CLAUSES_AT_EACH_END = 4
OPENING_CHARACTERS = 500
NEAREST = 50
INDEX_FOLDER = "recall"


class Recalled(NamedTuple):
    lesson: Lesson
    relevance: float
    why: str
    names_scope: bool = False  # it was asked for from no project, and holds only in some

    @property
    def avoid(self) -> bool:
        return self.lesson.is_warning

    @property
    def line(self) -> str:
        """As an agent gets it."""
        scope = f"({agent_text(', '.join(self.lesson.scope))}) " if self.names_scope else ""
        request = "Only when the user asks for it: " if role_of(self.lesson) == "request" else ""
        return lesson_line(self.lesson, lead=scope + request)


class Library:
    """The lessons that may be delivered, as the vault holds them now. Keep one for several questions."""

    def __init__(self, workspace: Workspace, *, shared_only: bool = False) -> None:
        self.workspace = workspace
        self.search = NoteSearch(workspace)
        vault = self.search.vault
        self._indexed = deliverable(load_catalog(vault.root, vault.files, vault.folders, workspace.cache_folder))
        self.lessons = [each for each in self._indexed if not (shared_only and is_personal(each, vault.folders))]

    def project_named(self, name: str) -> str:
        """A project can be given by its name, its origin or a folder in it."""
        if self._has_lessons_for(name) or not (name.startswith((".", "~")) or "/" in name or "\\" in name):
            return name
        folder = Path(name).expanduser()
        if plain_origin(name) and not folder.exists():
            return Projects(self.workspace).name("", name)
        return project_of(self.workspace, folder.resolve())

    def known_project_at(self, folder: Path) -> str | None:
        project = project_of(self.workspace, folder)
        return project if self.knows(project) else None

    def knows(self, project: str) -> bool:
        return self._has_lessons_for(project) or project in Projects(self.workspace).names()

    def recall(self, task: str, project: str | None, limit: int = LIMIT, tokens: int = TOKENS) -> list[Recalled]:
        """Best first. With no project, every project's lessons are searched."""
        parts = _parts(task)
        lessons = {each.id: each for each in self.lessons if project is None or each.applies_to(project)}
        if not lessons or not parts:
            return []
        in_scope = list(lessons.values())
        found = ranking.fits(parts, in_scope, self._cosines(parts, lessons)) | ranking.error_fits(task, in_scope)
        ranked = ranking.rank(found, self._linked(found, lessons), self._records(in_scope))
        recalled: list[Recalled] = []
        for lesson_id, (score, why) in ranked.items():
            lesson = replace(lessons[lesson_id], statement=redact(lessons[lesson_id].statement))
            candidate = Recalled(lesson, round(score, 3), why, project is None and GLOBAL_SCOPE not in lesson.scope)
            if len(recalled) < limit and (cost := count_tokens(candidate.line)) <= tokens:
                recalled.append(candidate)
                tokens -= cost
        return recalled

    def _has_lessons_for(self, project: str) -> bool:
        return any(project.casefold() == name.casefold() for lesson in self.lessons for name in lesson.scope)

    def _cosines(self, parts: Sequence[str], lessons: Mapping[str, Lesson]) -> list[dict[str, float]] | None:
        """The lessons have an index to themselves, so a recall never waits for the person's own notes to be indexed."""
        workspace, statements = self.workspace, {each.id: ranking.spelled_out(each.statement) for each in self._indexed}
        folder = make_private(workspace.cache_folder / INDEX_FOLDER)
        index = NoteIndex(folder, workspace.user.index.server, self.search.embedder, workspace.reporter)
        try:
            return [dict(hits) for hits in index.search(statements, parts, NEAREST, among=lessons.keys())]
        except IndexUnavailableError as error:
            workspace.reporter.warn(f"Only keywords were matched. {error.problem} {error.fix}")
            return None

    def _linked(self, found: Mapping[str, ranking.Fit], lessons: Mapping[str, Lesson]) -> dict[str, float]:
        seeds = {lessons[lesson_id].path: weight for lesson_id, weight in ranking.seeds(found).items()}
        known = {path: weight for path, weight in seeds.items() if path in self.search.vault.notes}
        reached = self.search.neighbours(known) if known else {}
        return {lesson.id: reached[lesson.path] for lesson in lessons.values() if lesson.path in reached}

    def _records(self, lessons: Sequence[Lesson]) -> dict[str, float]:
        times, now = defaultdict(list), moments.now()
        for report in read_feedback(self.workspace.data_folder):
            times[report.lesson, report.helped].append(report.at)
        records = ((each, record_of(times[each.id, True], times[each.id, False], now)) for each in lessons)
        return {lesson.id: ranking.track_record(lesson, record.balance) for lesson, record in records}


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
    session: str = "",
    agent: str = "",
) -> list[Recalled]:
    """Logs each lesson as delivered. Without a project it is that of `folder`, if the vault knows that one."""
    library = Library(workspace, shared_only=shared_only)
    if project is not None:
        project = library.project_named(project)
        if not library.knows(project):
            workspace.reporter.notice(f"No project is called `{project}`, so only global lessons were searched.")
    elif folder:
        project = library.known_project_at(folder)
    recalled = library.recall(task, project, limit, tokens)
    for each in recalled:
        cost = count_tokens(each.line)
        record_delivery(
            workspace, each.lesson.id, event, tokens=cost, session=session, agent=agent, project=project or ""
        )
    return recalled


def as_context(recalled: Sequence[Recalled]) -> str:
    to_do, to_avoid = ("\n".join(each.line for each in recalled if each.avoid == side) for side in (False, True))
    return "\n\n".join(filter(None, (to_do, to_avoid and f"Avoid:\n{to_avoid}")))


def _parts(task: str) -> list[str]:
    """Its opening as a whole, and its clauses: a lesson often fits one clause of a long task."""
    if len(task) > MAX_TASK_CHARACTERS:
        raise VaultlearnError(f"The task is over {MAX_TASK_CHARACTERS:,} characters.", "Describe it in a few lines.")
    if not (text := ranking.spelled_out(redact(printable(task))).strip()):
        raise VaultlearnError("The task is empty.", 'Say what you are about to do, for example: "run the tests".')
    found = [part for part in map(gist, clauses(text)) if content_words(part)]
    ends = found[:CLAUSES_AT_EACH_END] + found[CLAUSES_AT_EACH_END:][-CLAUSES_AT_EACH_END:]
    parts = ends if len(found) == 1 else [*ends, text[:OPENING_CHARACTERS]]
    return [part for part in dict.fromkeys(parts) if content_words(part)]
