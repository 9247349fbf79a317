"""`export rules|skills|agents`: write the library into a project's files, or say that they are out of step."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from vaultlearn.config.export import Agent
from vaultlearn.delivery.views.changes import Changes
from vaultlearn.delivery.views.rules import plan_rules
from vaultlearn.delivery.views.site import Site
from vaultlearn.delivery.views.skills import plan_skills
from vaultlearn.delivery.views.subagents import plan_subagents
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson
from vaultlearn.model.plan import FileChange
from vaultlearn.text.projects import is_home, plain_path
from vaultlearn.vault import writing
from vaultlearn.vault.library import is_personal
from vaultlearn.workflows.applying import plan_diff
from vaultlearn.workflows.delivering.export_register import Export, View, note_export
from vaultlearn.workflows.delivering.snapshot import deliverable
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.projects import project_of
from vaultlearn.workflows.workspace import Workspace


class ExportReport(msgspec.Struct, frozen=True):
    root: str
    project: str  # "*" for the home folder
    lessons: tuple[str, ...]
    files: tuple[str, ...]  # all that hold lessons
    changes: dict[str, Literal["created", "updated", "removed"]]
    edited: tuple[str, ...]  # generated files that the person changed, left as they are
    remarks: tuple[str, ...]
    diff: str


def project_export(
    workspace: Workspace, view: View, folder: Path | None = None, project: str = "", agents: Sequence[Agent] = ()
) -> Export:
    """An export to the root of the project around `folder`, or around the working directory."""
    root = _project_root((folder or Path.cwd()).expanduser().resolve())
    if not root.is_dir():
        raise VaultlearnError(f"{root} is not a folder.", "Name the folder of the project to export to.")
    if _is_home(root) or (folder is None and root == workspace.root):
        raise VaultlearnError(
            f"{root} is {'not a project' if _is_home(root) else 'the vault'}.",
            f"Run this in a project, or name one: vaultlearn export {view} FOLDER. For your own files, add --user.",
        )
    return Export(view, str(root), project or project_of(workspace, root), tuple(agents))


def home_export(view: View, agents: Sequence[Agent] = ()) -> Export:
    return Export(view, str(Path.home().resolve()), GLOBAL_SCOPE, tuple(agents), is_home=True)


def export(
    workspace: Workspace, target: Export, *, write: bool = True, force: bool = False, remove: bool = False
) -> ExportReport:
    """With `remove`, takes out all that earlier exports wrote. With `force`, edits to generated files are lost."""
    with workspace.locked():
        library = [] if remove else deliverable(read_catalog(workspace))
        changes = plan_export(workspace, target, library, force=force)
        if write:
            write_changes(changes)
            note_export(workspace, target, wanted=not remove)
    plan = changes.plan()
    return ExportReport(
        root=target.root,
        project=target.project,
        lessons=tuple(sorted(changes.lessons)),
        files=tuple(changes.files),
        changes={change.path: _verb(change) for change in plan.changes},
        edited=tuple(changes.edited),
        remarks=(*changes.remarks, *_why_none(target, library, changes)),
        diff=plan_diff(plan),
    )


def plan_export(workspace: Workspace, target: Export, library: Sequence[Lesson], *, force: bool = False) -> Changes:
    settings = workspace.user.export
    changes = Changes(Site(Path(target.root), target.agents or settings.agents, target.is_home), force=force)
    lessons = [lesson for lesson in library if _belongs(workspace, lesson, target)]
    if target.view == "rules":
        plan_rules(changes, lessons, settings.rule_tokens)
    elif target.view == "skills":
        plan_skills(changes, lessons)
    else:
        plan_subagents(changes, lessons, settings.cluster_size)
    return changes


def write_changes(changes: Changes) -> None:
    root, planned = changes.site.root, changes.plan().changes
    writing.write_together(root, planned)
    for change in planned:
        if change.after is None:
            _remove_empty_folders(root, root / change.path)


def _belongs(workspace: Workspace, lesson: Lesson, target: Export) -> bool:
    if target.is_home:
        return GLOBAL_SCOPE in lesson.scope
    # A project's files are committed, and read by everyone who works on it.
    if is_personal(lesson, workspace.settings.folders):
        return False
    return workspace.user.export.global_lessons if GLOBAL_SCOPE in lesson.scope else lesson.applies_to(target.project)


def _why_none(target: Export, library: Sequence[Lesson], changes: Changes) -> list[str]:
    if changes.lessons or not library or any(lesson.applies_to(target.project) for lesson in library):
        return []
    others = ", ".join(sorted({name for lesson in library for name in lesson.scope})[:10])
    fix = "" if target.is_home else f" This folder is {target.project}; to take another's, add --project."
    return [f"The promoted lessons are all for other projects: {others}.{fix}"]


def _project_root(folder: Path) -> Path:
    around = (each for each in (folder, *folder.parents) if (each / ".git").exists() and not _is_home(each))
    return next(around, folder) if folder.is_dir() else folder


def _is_home(folder: Path) -> bool:
    return folder == Path.home().resolve() or is_home(plain_path(str(folder)))


def _remove_empty_folders(root: Path, removed: Path) -> None:
    with contextlib.suppress(OSError):
        for folder in removed.parents:
            if root not in folder.parents:
                break
            folder.rmdir()


def _verb(change: FileChange) -> Literal["created", "updated", "removed"]:
    return "created" if change.before is None else "removed" if change.after is None else "updated"
