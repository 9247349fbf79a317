"""Whether verdicts can be committed."""

from collections.abc import Iterator

from vaultlearn.model.reporting import Check
from vaultlearn.places import SETTINGS_FILE
from vaultlearn.vault import git
from vaultlearn.vault.catalog import BRANCH
from vaultlearn.workflows.applying import has_unfinished_work
from vaultlearn.workflows.init import COMMIT_SETTINGS
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.workspace import Workspace

UNCOMMITTED = "so verdicts are not committed."


def check(workspace: Workspace) -> Iterator[Check]:
    if has_unfinished_work(workspace):
        yield Check("git", "warning", "A change to the vault was cut short, or git refused it.", "Run: vaultlearn sync")
    if not git.is_installed():
        yield Check("git", "warning", f"git is not installed, {UNCOMMITTED}", "Install git.")
    elif (repository := git.find_repository(workspace.root)) is None:
        fix = f"Run: vaultlearn init {workspace.root} --git"
        yield Check("git", "warning", f"The vault is not in a repository, {UNCOMMITTED}", fix)
    else:
        faults = list(_faults(workspace, repository))
        yield from faults or [Check("git", "ok", f"Verdicts are committed on {repository.current_branch()}.")]


def _faults(workspace: Workspace, repository: git.Repository) -> Iterator[Check]:
    library = workspace.settings.folders.library
    if operation := repository.unfinished_operation():
        yield Check("git", "problem", f"A {operation} is in progress.", f"Finish it, or run: git {operation} --abort")
    elif not repository.current_branch():
        yield Check("git", "warning", "No branch is checked out, so commits are easily lost.", "Run: git switch -")
    if (lock := repository.git_dir / "index.lock").exists():
        yield Check("git", "problem", f"{lock} is held.", git.LOCK_FIX)
    if repository.is_untracked(SETTINGS_FILE):
        yield Check("git", "warning", f"{SETTINGS_FILE} is not in git.", COMMIT_SETTINGS)
    if repository.ignores(f"{library}/note.md"):
        yield Check("git", "warning", f"git ignores {library}/, {UNCOMMITTED}", "Take it out of your .gitignore.")
    for lesson in read_catalog(workspace).lessons.values():
        if (branch := lesson.text_of(BRANCH)) and not repository.has_branch(branch):
            fix = f"Pull, if it was merged. To put it back in the inbox: vaultlearn revert {lesson.id}"
            yield Check("git", "warning", f"{lesson.id} waits on the branch {branch}, which is gone.", fix)
