"""How files change: a plan is journalled, written and committed, or undone. One that was cut short is finished."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from vaultlearn.config.atomic import remove_temporary_files, replace_file
from vaultlearn.config.folders import make_private
from vaultlearn.errors import EditedMeanwhileError, NewerFormatError, VaultlearnError
from vaultlearn.model.lesson import FileChange, Plan
from vaultlearn.model.reporting import Reporter
from vaultlearn.paths import LOCK_FILE, base_folder
from vaultlearn.vault import git, writing
from vaultlearn.vault.files import is_under
from vaultlearn.workspace.ignored import ignored_folders, restore_ignore_files
from vaultlearn.workspace.workspace import Workspace, hold_lock

JOURNAL_FORMAT = 1
# A journal's name says how far its plan got, and where it is carried out.
WRITES_JOURNAL = "pending-writes"
COMMIT_JOURNAL = "pending-commit"
BRANCH_JOURNAL = "pending-branch"
ELSEWHERE_JOURNAL = "pending-elsewhere"  # one for all vaults, since they share the agents' settings


class CommitRefusedError(VaultlearnError):
    """git, or one of its hooks, refused the commit. The files are as they were."""


class Applied(msgspec.Struct, frozen=True):
    written: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()  # edited meanwhile, and left as they were
    commit: str = ""
    remarks: tuple[str, ...] = ()  # sentences for the user: why something was not committed
    diff: str = ""  # only from a dry run


class _Journal(msgspec.Struct, frozen=True):
    plan: Plan
    skip_edited: bool = False
    to_commit: tuple[str, ...] = ()
    branch: str = ""
    format: int = JOURNAL_FORMAT

    def save(self, file: Path) -> None:
        replace_file(file, msgspec.msgpack.encode(self), private=True)

    def write(self, root: Path, file: Path) -> Sequence[str]:
        """Returns the paths that were skipped. Any failure but an edit leaves the journal for the next run."""
        write = writing.write_unless_edited if self.skip_edited else writing.write_together
        try:
            skipped = write(root, self.plan.changes)
        except EditedMeanwhileError:
            file.unlink()
            raise
        if self.to_commit:
            file.replace(file.with_name(COMMIT_JOURNAL))
        else:
            file.unlink()
        return skipped or ()


def apply_plan(
    workspace: Workspace, plan: Plan, *, skip_edited: bool = False, with_edits: Collection[str] = ()
) -> Applied:
    """Writes the plan and, if it has a message, commits its files that git doesn't ignore.

    A file edited since it was read stops the whole plan, or with `skip_edited` only its own change or move.
    A file that already held uncommitted edits is written but left out of the commit, unless it is in `with_edits`.
    """
    plan = Plan(tuple(change for change in plan.changes if change.before != change.after), plan.message)
    if not (paths := [change.path for change in plan.changes]):
        return Applied()
    with workspace.locked():
        _finish_in_vault(workspace)
        writing.refuse_outside(workspace.root, plan.changes)
        if not skip_edited:
            writing.refuse_if_edited(workspace.root, plan.changes)
        to_commit, remarks = _choose_what_to_commit(workspace, plan, with_edits) if plan.message else ([], [])
        restore_ignore_files(workspace, paths)
        journal, file = _Journal(plan, skip_edited, tuple(to_commit)), workspace.data_folder / WRITES_JOURNAL
        journal.save(file)
        skipped = journal.write(workspace.root, file)
        commit = _commit(workspace, journal) if to_commit else ""
    if to_commit and not commit and not remarks:
        remarks = ["Nothing was committed: git ignores these files, or already has them."]
    return Applied(tuple(path for path in paths if path not in skipped), tuple(skipped), commit, tuple(remarks))


def apply_even_uncommitted(workspace: Workspace, plan: Plan) -> Applied:
    """For changes that must be made whatever git says."""
    try:
        return apply_plan(workspace, plan)
    except CommitRefusedError as refusal:
        applied = apply_plan(workspace, Plan(plan.changes))
        return msgspec.structs.replace(applied, remarks=(f"The changes are yours to commit: {refusal.__cause__}",))


def apply_on_branch(workspace: Workspace, checkout: git.Repository, plan: Plan) -> str:
    """Commits the plan in a temporary worktree, and returns the commit."""
    writing.refuse_outside(checkout.root, plan.changes)
    _Journal(plan, branch=checkout.current_branch()).save(file := workspace.data_folder / BRANCH_JOURNAL)
    try:
        writing.write_together(checkout.root, plan.changes)
        return checkout.commit([change.path for change in plan.changes], plan.message)
    finally:
        file.unlink()  # whatever failed goes with the worktree


def apply_elsewhere(root: Path, plan: Plan) -> None:
    """Writes files outside any vault, all or none. The plan's paths are absolute, or relative to `root`."""
    if changes := tuple(FileChange(str(root / each.path), each.before, each.after) for each in plan.changes):
        with _elsewhere(Reporter()) as file:
            (journal := _Journal(Plan(changes))).save(file)
            _write_elsewhere(file, journal)


def finish_interrupted(workspace: Workspace) -> bool:
    """Completes what a crash or a full disk cut short. Returns whether there was anything to complete."""
    restore_ignore_files(workspace)
    if not has_unfinished_work(workspace):
        return False
    with workspace.locked():
        _finish_in_vault(workspace)
        _finish_on_branch(workspace)
    with _elsewhere(workspace.reporter):
        return True


def has_unfinished_work(workspace: Workspace) -> bool:
    journals = [workspace.data_folder / name for name in (WRITES_JOURNAL, COMMIT_JOURNAL, BRANCH_JOURNAL)]
    return any(file.exists() for file in (*journals, Path(base_folder("data"), ELSEWHERE_JOURNAL)))


def plan_diff(plan: Plan) -> str:
    """The plan as a unified diff."""
    import difflib

    lines: list[str] = []
    for change in plan.changes:
        contents = ((content or b"").splitlines(keepends=True) for content in (change.before, change.after))
        old, new = ([line.decode(errors="replace") for line in content] for content in contents)
        source = "/dev/null" if change.before is None else f"a/{change.path}"
        lines += difflib.unified_diff(old, new, source, "/dev/null" if change.after is None else f"b/{change.path}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _finish_in_vault(workspace: Workspace) -> None:
    _finish_commit(workspace)
    file = workspace.data_folder / WRITES_JOURNAL
    if journal := _take_up(file, workspace.root, workspace.reporter):
        writing.refuse_outside(workspace.root, journal.plan.changes)
        try:
            journal.write(workspace.root, file)
        except EditedMeanwhileError as edited:
            workspace.reporter.warn(f"An interrupted change was undone. {edited.problem}")
        _finish_commit(workspace)


def _finish_commit(workspace: Workspace) -> None:
    """The saved message is committed only with the very notes that it was written for."""
    file, root = workspace.data_folder / COMMIT_JOURNAL, workspace.root
    if not (journal := _take_up(file, root, workspace.reporter)):
        return
    from vaultlearn.text.redact import redact

    repository = git.find_repository(root)
    changes = [change for change in journal.plan.changes if change.path in journal.to_commit]
    on_disk = {change: writing.read_if_present(root / change.path) for change in changes}
    ours = journal.plan.message + "".join(
        (e.after or b"").decode(errors="replace") for e in changes if e.before is None
    )
    if repository is None or not (waiting := repository.uncommitted(journal.to_commit)):
        file.unlink()
    elif any(content not in (change.before, change.after) for change, content in on_disk.items()):
        repository.unstage(waiting)
        file.unlink()
        workspace.reporter.warn(f"You edited an unfinished change, so it is yours to commit: {', '.join(waiting)}")
    elif any(content == change.before for change, content in on_disk.items()):  # it was being undone
        _undo(workspace, repository, journal)
    elif redact(ours) != ours:  # planned by a release that knew fewer kinds of secret
        _undo(workspace, repository, journal)
        workspace.reporter.warn("An interrupted change seemed to hold a secret, and was undone.")
    else:
        try:
            if commit := _commit(workspace, journal):
                workspace.reporter.notice(f"Finished an interrupted commit, {commit}: {journal.plan.subject}")
        except CommitRefusedError as refusal:
            workspace.reporter.warn(str(refusal))


def _finish_on_branch(workspace: Workspace) -> None:
    file, folder = workspace.data_folder / BRANCH_JOURNAL, workspace.cache_folder / "branch" / "worktree"
    if journal := _take_up(file, folder, workspace.reporter):
        try:
            if repository := git.find_repository(workspace.root):
                with repository.worktree(journal.branch, folder) as checkout:
                    apply_on_branch(workspace, checkout, journal.plan)
        except VaultlearnError as error:
            workspace.reporter.warn(f"An interrupted commit on {journal.branch} was given up. {error.problem}")
        file.unlink(missing_ok=True)


@contextmanager
def _elsewhere(reporter: Reporter) -> Iterator[Path]:
    """Holds the lock on files outside the vaults, and gives their journal's place once the last plan is finished."""
    file = make_private(Path(base_folder("data"))) / ELSEWHERE_JOURNAL
    with hold_lock(file.with_name(LOCK_FILE), "your agents' files", reporter):
        if journal := _take_up(file, file.parent, reporter):
            try:
                _write_elsewhere(file, journal)
            except (EditedMeanwhileError, OSError) as error:
                reporter.warn(f"An interrupted export or install was undone. {error}")
        yield file


def _write_elsewhere(file: Path, journal: _Journal) -> None:
    try:
        journal.write(file.parent, file)
    except OSError:  # a read-only project must not hold up every later command
        file.unlink(missing_ok=True)
        writing.undo(file.parent, journal.plan.changes)
        raise


def _choose_what_to_commit(
    workspace: Workspace, plan: Plan, with_edits: Collection[str]
) -> tuple[list[str], list[str]]:
    """Returns the paths, and remarks on what is left out."""
    if (repository := git.find_repository(workspace.root)) is None:
        cause = "the vault is not in a git repository" if git.is_installed() else "git is not installed"
        return [], [f"Nothing was committed: {cause}."]
    try:
        repository.refuse_unless_ready()
    except git.GitError as error:
        raise CommitRefusedError(error.problem, error.fix) from error
    # git goes on tracking an ignored file that was once added. Only its deletion is ours to commit.
    personal = ignored_folders(workspace.settings)
    shared = [each for each in plan.changes if each.after is None or not any(is_under(each.path, f) for f in personal)]
    spliced = [each.path for each in shared if None not in (each.before, each.after) and each.path not in with_edits]
    held = repository.uncommitted(spliced) if spliced else []
    remarks = [f"{path} was updated but not committed, since it holds uncommitted work of yours." for path in held]
    return [change.path for change in shared if change.path not in held], remarks


def _commit(workspace: Workspace, journal: _Journal) -> str:
    # A file that was edited after we wrote it is the user's to commit. A new one goes in all the same.
    paths = [
        change.path
        for change in journal.plan.changes
        if change.path in journal.to_commit
        and (change.before is None or writing.read_if_present(workspace.root / change.path) == change.after)
    ]
    repository = git.Repository(workspace.root)
    try:
        repository.refuse_unless_ready()
        commit = repository.commit(paths, journal.plan.message)
    except git.GitError as error:
        _undo(workspace, repository, journal)
        problem = f"“{journal.plan.subject}” was not committed, so it was undone. {error.problem}"
        raise CommitRefusedError(problem, f"{error.fix} Then run the command again.") from error
    (workspace.data_folder / COMMIT_JOURNAL).unlink()
    return commit


def _undo(workspace: Workspace, repository: git.Repository, journal: _Journal) -> None:
    library = workspace.settings.folders.library
    # A hook may reformat what it refuses.
    writing.undo(workspace.root, journal.plan.changes, [path for path in journal.to_commit if is_under(path, library)])
    with suppress(VaultlearnError):  # where git is locked, nothing was staged
        repository.unstage(journal.to_commit)
    (workspace.data_folder / COMMIT_JOURNAL).unlink()


def _take_up(file: Path, root: Path, reporter: Reporter) -> _Journal | None:
    """Reads a journal that was left, and deletes the temporary files of its writer."""
    if (content := writing.read_if_present(file)) is None:
        return None
    try:
        fields = msgspec.msgpack.decode(content, type=dict)
        if (version := fields.get("format", 0)) > JOURNAL_FORMAT:
            raise NewerFormatError(f"The journal {file}", version, JOURNAL_FORMAT)
        journal = msgspec.convert(fields, _Journal)
    except msgspec.DecodeError:
        reporter.warn(f"The record of an interrupted change, {file}, was damaged. Check `git status`.")
        file.unlink()
        return None
    for folder in {(root / change.path).parent for change in journal.plan.changes}:
        remove_temporary_files(folder)
    return journal
