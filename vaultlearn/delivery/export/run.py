"""`export`: writes the library into a project's files, and follows up earlier exports."""

import contextlib
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from vaultlearn.config.atomic import replace_file
from vaultlearn.config.settings import AgentName
from vaultlearn.delivery.export.rules import plan_rules
from vaultlearn.delivery.export.skills import plan_skills, plan_subagents
from vaultlearn.delivery.export.target import ExportPlan, text_of
from vaultlearn.delivery.snapshot import deliverable
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger import journals
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson, Plan
from vaultlearn.model.reporting import Check
from vaultlearn.text.projects import checkout_root, is_home
from vaultlearn.text.terminal import counted
from vaultlearn.vault.catalog import Catalog
from vaultlearn.vault.library import is_personal
from vaultlearn.workspace.apply import apply_elsewhere
from vaultlearn.workspace.lessons import read_catalog
from vaultlearn.workspace.projects import Projects
from vaultlearn.workspace.workspace import Workspace

REGISTER = "exports.json"

View = Literal["rules", "skills", "agents"]


class Export(msgspec.Struct, frozen=True):
    view: View
    root: str
    project: str
    agents: tuple[AgentName, ...] = ()
    is_home: bool = False

    @property
    def command(self) -> str:
        place = ["--user"] if self.is_home else [self.root, "--project", self.project]
        return shlex.join(["vaultlearn", "export", self.view, *place, *(f"--agent={each}" for each in self.agents)])

    def replaces(self, other: "Export") -> bool:
        """A folder's latest export of a view is the one that is followed."""
        return (self.view, self.root) == (other.view, other.root)


class _Register(msgspec.Struct):
    format: int = journals.FORMAT
    exports: list[Export] = []
    made: dict[str, bool] = {}  # for each folder that an export wrote into, whether an export made it


def _read_register(workspace: Workspace) -> _Register:
    path = workspace.data_folder / REGISTER
    try:
        return msgspec.convert(next(journals.read_records(path), None), _Register) if path.exists() else _Register()
    except msgspec.ValidationError:
        workspace.reporter.warn(f"{path} is damaged, so earlier exports are not watched until you run them again.")
        return _Register()


def known_exports(workspace: Workspace) -> list[Export]:
    """Those whose folder is still there."""
    return [each for each in _read_register(workspace).exports if Path(each.root).is_dir()]


def exported_lessons(workspace: Workspace, catalog: Catalog) -> dict[Export, set[str]]:
    """The ids of those that each export gives to every session. A sub-agent's reach only its own."""
    found, library = {}, deliverable(catalog)
    for target in (each for each in known_exports(workspace) if each.view != "agents"):
        with contextlib.suppress(VaultlearnError, OSError):  # `doctor` says why
            plan = _plan(workspace, target, library)
            written = " ".join(text_of(plan.root / name) for name in plan.files)  # which may lag behind the plan
            found[target] = {lesson_id for lesson_id in plan.lessons if lesson_id in written}
    return found


def project_export(
    workspace: Workspace, view: View, folder: Path | None = None, project: str = "", agents: Sequence[AgentName] = ()
) -> Export:
    """An export to the root of the project around `folder`, or around the working directory."""
    start, projects = (folder or Path.cwd()).expanduser().resolve(), Projects(workspace)
    if not start.is_dir():
        raise VaultlearnError(f"{start} is not a folder.", "Name the folder of the project to export to.")
    known, top = projects.known(), Path(checkout_root(str(start)))
    name = known.name_at(str(start))
    # A monorepo's folder that has a name of its own is the root of its project.
    root = [up for up in (start, *start.parents) if up.is_relative_to(top) and known.name_at(str(up)) == name][-1]
    if is_home(str(root)) or (folder is None and root == workspace.root):
        raise VaultlearnError(
            f"{root} is {'not a project' if is_home(str(root)) else 'the vault'}.",
            f"Run this in a project, or name one: vaultlearn export {view} FOLDER. For your own files, add --user.",
        )
    return Export(view, str(root), projects.resolve(project) if project else name, tuple(agents))


def home_export(view: View, agents: Sequence[AgentName] = ()) -> Export:
    return Export(view, str(Path.home().resolve()), GLOBAL_SCOPE, tuple(agents), is_home=True)


def export(
    workspace: Workspace, target: Export, *, write: bool = True, force: bool = False, remove: bool = False
) -> ExportPlan:
    """With `remove`, takes out all that earlier exports wrote. With `force`, edits and others' lessons are lost."""
    with workspace.locked():
        catalog = read_catalog(workspace)
        library = [] if remove else deliverable(catalog)
        plan = _plan(workspace, target, library, force=force)
        may_replace = force or remove or any(map(target.replaces, known_exports(workspace)))
        if write and not may_replace and (unknown := plan.exported_before - catalog.lessons.keys()):
            raise VaultlearnError(
                f"{target.root} has {counted(len(unknown), 'exported lesson')} that this vault doesn't.",
                "Export from the vault that your team shares, after pulling it, or add --force to replace them.",
            )
        if write:
            _write(workspace, target, plan, follow=not remove)
    return plan


def _plan(workspace: Workspace, target: Export, library: Sequence[Lesson], *, force: bool = False) -> ExportPlan:
    settings, projects = workspace.user.export, Projects(workspace)
    plan = ExportPlan(Path(target.root), target.agents or settings.agents, is_home=target.is_home, force=force)
    project, library = projects.current_name(target.project), projects.rescoped(library)
    lessons = [lesson for lesson in library if _belongs(workspace, lesson, None if target.is_home else project)]
    if target.view == "rules":
        plan_rules(plan, lessons, settings.rule_tokens)
    elif target.view == "skills":
        plan_skills(plan, lessons)
    else:
        plan_subagents(plan, lessons, settings.cluster_size)
    if library and not any(lesson.applies_to(project) for lesson in library):
        others = ", ".join(sorted({name for lesson in library for name in lesson.scope})[:10])
        fix = f" This folder is {project}. If it is one of those, add --project, or an alias under [projects]."
        plan.remarks.append(f"The promoted lessons are all for other projects: {others}.{'' if plan.is_home else fix}")
    return plan


def _write(workspace: Workspace, target: Export, plan: ExportPlan, *, follow: bool = True) -> None:
    register = _read_register(workspace)
    for path in (path for path, change in plan.changes.items() if change.before is None):
        for folder in (up for up in path.parents if not plan.root.is_relative_to(up)):
            key = str(folder.resolve())
            register.made[key] = register.made.get(key, False) or not folder.exists()
    apply_elsewhere(plan.root, Plan(tuple(plan.changes.values())))
    for path in (path for path, change in plan.changes.items() if change.after is None):
        _remove_folders_that_we_made(path, register.made)
    others = [each for each in register.exports if not target.replaces(each)]
    register.exports = [*others, target] if follow else others
    replace_file(workspace.data_folder / REGISTER, msgspec.json.encode(register), private=True)


def _belongs(workspace: Workspace, lesson: Lesson, project: str | None) -> bool:
    if project is None:  # the home folder
        return GLOBAL_SCOPE in lesson.scope
    # A project's files are committed, and read by everyone who works on it.
    if is_personal(lesson, workspace.settings.folders):
        return False
    return workspace.user.export.global_lessons if GLOBAL_SCOPE in lesson.scope else lesson.applies_to(project)


def _remove_folders_that_we_made(removed: Path, made: dict[str, bool]) -> None:
    """Once they are empty. Where there is no record, as for a teammate's export, only a skill's own folder is ours."""
    with contextlib.suppress(OSError):
        for folder in removed.parents:
            is_a_skills_own = "skills" in removed.parts[-4:-2] and "skills" in folder.parts[-3:-1]
            if not made.get(key := str(folder.resolve()), is_a_skills_own):
                break
            folder.rmdir()
            made.pop(key, None)


def refresh_exports(workspace: Workspace) -> None:
    """A project's files are rewritten unasked only with `automatic` on. Otherwise the person is told."""
    for check in review_exports(workspace, rewrite=workspace.user.export.automatic):
        if check.level != "ok":
            workspace.reporter.notice(f"{check.detail} {check.fix}")


def review_exports(workspace: Workspace, *, rewrite: bool = False) -> Iterator[Check]:
    if not (exports := known_exports(workspace)):
        return
    library = deliverable(read_catalog(workspace))
    for target in exports:
        subject = f"The {target.view} exported to {target.root}"
        try:
            plan = _plan(workspace, target, library)
            if rewrite and plan.changes:
                _write(workspace, target, plan)
        except (VaultlearnError, OSError) as error:
            yield Check("exports", "warning", f"{subject} can't be kept in step.", " ".join(str(error).split()))
            continue
        if plan.edited or (plan.changes and not rewrite):
            yield Check("exports", "warning", f"{subject} are out of step.", f"Run: {target.command}")
        else:
            yield Check("exports", "ok", f"{subject} are in step.")
