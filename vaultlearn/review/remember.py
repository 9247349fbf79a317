"""Lessons that come from no log: one that the person types, and one that an agent proposes."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from vaultlearn.errors import VaultlearnError
from vaultlearn.mining.discoveries.diagnoses import title_for
from vaultlearn.mining.phrasing import title_of, trigger_of
from vaultlearn.model import times
from vaultlearn.model.lesson import (
    GLOBAL_SCOPE,
    NO_AGENT,
    OPEN_STATUSES,
    WORDED_BY,
    Finding,
    Kind,
    Lesson,
    PropertyValue,
    Role,
    Sighting,
    mint_id,
)
from vaultlearn.review.verdict import refresh_views
from vaultlearn.search.similarity import CERTAIN, LIKELY, alike_pairs
from vaultlearn.text.projects import locate
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import one_line
from vaultlearn.text.words import words
from vaultlearn.vault.catalog import heir_of
from vaultlearn.vault.draft import Draft
from vaultlearn.workspace.apply import apply_plan, finish_interrupted
from vaultlearn.workspace.editor import follow_editor, prepare_workshop, remember_notes
from vaultlearn.workspace.filing import file_findings
from vaultlearn.workspace.lessons import map_vault
from vaultlearn.workspace.projects import Projects
from vaultlearn.workspace.search import load_embedder
from vaultlearn.workspace.workspace import Workspace

MAX_CHARACTERS = 700
MAX_WAITING_PROPOSALS = 25


class Said(NamedTuple):
    statement: str
    project: str = GLOBAL_SCOPE
    kind: Kind = "correction"
    when: str = ""
    paths: Sequence[str] = ()
    avoid: bool = False


class Remembered(NamedTuple):
    lesson: Lesson
    is_new: bool


def remember(workspace: Workspace, said: Said) -> Remembered:
    """The person's word: `ready` at once, in the lesson that already says it if there is one."""
    finding = replace(_finding(said, "person", "by-hand"), ready=True, score=0.95, reasons=("You filed it by hand.",))
    with _filing(workspace) as draft:
        takers = [each for each in draft.lessons.values() if _can_take(each, said.project)]
        twin = _twin(workspace, finding, takers, CERTAIN)
        if twin:
            finding = replace(finding, id=twin.id, kind=twin.kind, when=finding.when or twin.when)
            finding = replace(finding, properties={**_delivery_of(twin), **finding.properties})
        file_findings(workspace, draft, [finding])
        lesson = draft.lessons[finding.id]
        if lesson.status in OPEN_STATUSES:
            # As the person's own status, no sync lowers it for want of sessions.
            note = draft.note(lesson).set_status("ready", by_person=True)
            note.set_properties({"scope": [GLOBAL_SCOPE]} if said.project == GLOBAL_SCOPE else {})
            lesson = draft.write(lesson.path, note.text)
    return Remembered(lesson, twin is None)


def propose(workspace: Workspace, said: Said) -> Remembered:
    """An agent's word. It waits as `seen`, and adds nothing to a lesson that exists: the agent may be repeating it."""
    reason = "An agent proposed it. You have not said it."
    finding = replace(_finding(said, "agent", "proposed"), score=0.2, reasons=(reason,))
    with _filing(workspace) as draft:
        if twin := _twin(workspace, finding, list(draft.lessons.values()), LIKELY):
            return Remembered(draft.lessons[heir_of(twin.id, draft.lessons)], is_new=False)
        waiting = sum(each.text_of(WORDED_BY) == "agent" for each in draft.lessons.values() if each.status == "seen")
        if waiting >= MAX_WAITING_PROPOSALS:
            raise VaultlearnError(
                f"{waiting} proposals are already waiting, so this one was not filed.",
                "Ask the user to run `vaultlearn review`.",
            )
        file_findings(workspace, draft, [finding])
    return Remembered(draft.lessons[finding.id], is_new=True)


def scope_at(workspace: Workspace, folder: Path) -> str:
    """The project that the folder is in, or every project where it is in none."""
    project, place = Projects(workspace).known().name_at(str(folder)), locate(str(folder))
    is_project = place.is_checkout or project in Projects(workspace).folders()
    is_vault = folder.resolve().is_relative_to(workspace.root)
    return project if is_project and not is_vault and folder.resolve() != Path.home().resolve() else GLOBAL_SCOPE


def _finding(said: Said, role: Role, session: str) -> Finding:
    statement = _cleaned(said.statement)
    if not words(statement):
        raise VaultlearnError("The lesson has no words.", 'Say what to do, for example: "Install with uv, not pip".')
    at, project = times.now(), _cleaned(said.project)
    # The same words, filed twice, are one piece of evidence.
    turn = hashlib.sha256(f"{role}\0{project}\0{statement}".encode()).hexdigest()[:12]
    sighting = Sighting(turn, session, NO_AGENT, at, role, statement, project=project)
    properties: dict[str, PropertyValue] = {WORDED_BY: role}
    if said.paths:
        properties["paths"] = [_cleaned(glob) for glob in said.paths]
    if said.avoid:
        properties["avoid"] = True
    is_knowledge = said.kind in ("decision", "discovery")  # its "when" is part of the claim, and no occasion to act
    when = _cleaned(said.when) or ("" if is_knowledge else trigger_of(statement))
    title = title_for(statement) if is_knowledge else title_of(statement)
    lesson_id = mint_id(sighting, family=at)
    return Finding(lesson_id, said.kind, (sighting,), statement, title, when, properties=properties)


def _cleaned(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise VaultlearnError(
            f"That is {len(text):,} characters, and a lesson has at most {MAX_CHARACTERS}.",
            "Say it in a sentence or two. The details can go in its note afterwards.",
        )
    return redact(one_line(text))


@contextmanager
def _filing(workspace: Workspace) -> Iterator[Draft]:
    with workspace.locked():
        finish_interrupted(workspace)
        draft = follow_editor(workspace, map_vault(workspace))
        remember_notes(workspace, draft.catalog)
        prepare_workshop(workspace)
        yield draft
        apply_plan(workspace, draft.plan())
        refresh_views(workspace)


def _can_take(lesson: Lesson, project: str) -> bool:
    """A verdict's scope is not widened here, so a promoted lesson takes only what is said within it."""
    if lesson.status in ("promoted", "approved"):
        return lesson.applies_to(project)
    return lesson.status in (*OPEN_STATUSES, "dormant")


def _twin(workspace: Workspace, finding: Finding, lessons: Sequence[Lesson], threshold: float) -> Lesson | None:
    new = Lesson(finding.id, finding.kind, "seen", finding.title, finding.statement, path="")
    pairs = alike_pairs([new], lessons, load_embedder(workspace), threshold)
    twins = [(score, twin) for _, twin, score in pairs]
    return max(twins, key=lambda pair: (pair[1].status == "promoted", pair[0]))[1] if twins else None


def _delivery_of(lesson: Lesson) -> dict[str, PropertyValue]:
    """What a new wording must not drop: a request stays a skill, and doesn't turn into standing permission."""
    kept = ("deliver-as", "paths", "error", "files", "avoid")
    return {name: value for name, value in lesson.properties.items() if name in kept}
