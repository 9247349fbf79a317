"""The one module that talks to git. It never rewrites history, stashes or pushes."""

import os
import re
import shutil
import sys
import tempfile
import time
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vaultlearn.config.atomic import replace_file
from vaultlearn.errors import FULL_DISK_FIX, VaultlearnError
from vaultlearn.model.times import stamp
from vaultlearn.text.decoding import decode_text
from vaultlearn.text.terminal import shorten

# Set when we are started from a git hook or alias. They would point every command at another repository.
INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE")
UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}
FALLBACK_IDENTITY = (("user.name", "vaultlearn"), ("user.email", "vaultlearn@localhost"))
FULL_DISK_WORDS = ("No space left", "Out of diskspace", "quota exceeded")
LOCK_RETRY_SECONDS = (0.1, 0.3, 0.6, 1.0)
LOCK_FIX = "Let the other git program finish. If none is running, delete that lock file."


class GitError(VaultlearnError):
    """git refused, or a hook did."""


class Repository:
    """The repository around `root`, which may be a folder deep inside it. Paths are relative to `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        git_dir, info, self.prefix = str(root / ".git"), ".git/info", ""
        # Most vaults are a repository of their own, and then a sync is spared loading GitPython.
        if not all((root / ".git" / part).exists() for part in ("HEAD", "objects", "refs")):
            answers = _git(root, "rev-parse", "--absolute-git-dir", "--git-path", "info", "--show-prefix")
            git_dir, info, self.prefix = answers.split("\n")[:3]
        self.git_dir = Path(git_dir)
        self._info_folder = root / info

    def unfinished_operation(self) -> str:
        return next((name for marker, name in UNFINISHED.items() if (self.git_dir / marker).exists()), "")

    def refuse_unless_ready(self) -> None:
        if operation := self.unfinished_operation():
            raise GitError(
                f"A git {operation} is in progress in {self.root}, so nothing was changed.",
                f"Finish it, or run `git {operation} --abort`, then run the command again.",
            )
        if not self.current_branch():
            raise GitError(
                f"HEAD is detached in {self.root}, where the next checkout would lose a commit. Nothing was changed.",
                "Run `git switch BRANCH`, or `git switch -c NAME` to stay here, then run the command again.",
            )

    def uncommitted(self, paths: Iterable[str]) -> list[str]:
        """Those of `paths` that are staged, modified, deleted, or new and not ignored."""
        # GitPython's `untracked_files` and `index.diff` fail on SHA-256 repositories, and on any name that isn't UTF-8.
        status = _git(self.root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", ".")
        return _among(paths, (entry[3:].removeprefix(self.prefix) for entry in status.split("\0")))

    def is_untracked(self, path: str) -> bool:
        return bool(_git(self.root, "ls-files", "--others", "--exclude-standard", "--", f":(literal){path}"))

    def commit(self, paths: Collection[str], message: str) -> str:
        """Commits these files as they are on disk, and nothing else. Returns "" when they hold nothing new."""
        if changed := self.uncommitted(paths):
            _git(self.root, "update-index", "--add", "--remove", "-z", "--stdin", feed="\0".join(changed) + "\0")
        if not (staged := self.uncommitted(changed)):
            return ""
        try:
            self._commit_only(staged, message)
        except GitError:
            if self.uncommitted(staged):
                raise
            return ""  # a backup plugin committed them first
        return self.head()

    def unstage(self, paths: Collection[str]) -> None:
        if paths:
            self._on_paths(paths, "reset", "--quiet")

    def head(self) -> str:
        """The short name of the current commit, or "" before the first one."""
        return _git(self.root, "rev-parse", "--quiet", "--verify", "--short", "HEAD", allow=1).strip()

    def current_branch(self) -> str:
        return _git(self.root, "branch", "--show-current").strip()

    def has_branch(self, name: str) -> bool:
        return bool(_git(self.root, "rev-parse", "--quiet", "--verify", f"refs/heads/{name}", allow=1))

    def has_remote(self) -> bool:
        return bool(_git(self.root, "remote").strip())

    def use_merge_driver(self, name: str, command: str, pattern: str) -> None:
        """For this clone alone: nothing that names a program is ever committed. `pattern` is from the vault's root."""
        if _git(self.root, "config", "--get", f"merge.{name}.driver", allow=1).strip() != command:
            _git(self.root, "config", "--local", f"merge.{name}.driver", command)
        self._set_info("attributes", [re.sub(r"[\s\[\]\\]", "?", f"/{self.prefix}{pattern}") + f" merge={name}"])

    def exclude(self, paths: Iterable[str]) -> None:
        """Has this clone ignore these files, and all in those that end in `/`."""
        literals = (re.sub(r"[][*?\\]", r"\\\g<0>", f"/{self.prefix}{path}") for path in paths)
        self._set_info("exclude", [f"{each}*" if each.endswith("/") else each for each in literals])

    def _set_info(self, name: str, lines: Iterable[str]) -> None:
        """Replaces this vault's lines in a file of `.git/info`. They come first, so that the user's overrule them."""
        file, title = self._info_folder / name, f"vaultlearn, for /{self.prefix}"
        before = os.fsdecode(file.read_bytes()) if file.exists() else ""
        start, end = f"# {title}\n", f"# end of {title}\n"
        if (block := start + "".join(f"{line}\n" for line in lines) + end) not in before:
            replace_file(file, os.fsencode(block + re.sub(f"(?s){re.escape(start)}.*?{re.escape(end)}", "", before)))

    def ignored(self, paths: Collection[str]) -> set[str]:
        """Those of `paths` that a rule ignores, whether or not they exist."""
        feed = "".join(f"./{path}\0" for path in paths)
        listed = _git(self.root, "check-ignore", "--no-index", "-z", "--stdin", feed=feed, allow=1)
        return set(_among(paths, (name.removeprefix("./") for name in listed.split("\0"))))

    def tracked(self, paths: Collection[str]) -> list[str]:
        """The files that git tracks at or under `paths`."""
        return _git(self.root, "ls-files", "-z", "--", *(f":(literal){path}" for path in paths)).split("\0")[:-1]

    def commits_with(self, text: str) -> list[str]:
        """The commits, on any branch, that added or removed `text` in the vault."""
        return _git(self.root, "log", "--all", "--format=%h", f"-S{text}", "--", ".").split()

    def last_change_to(self, path: str) -> str:
        """The message of the latest commit on this branch that changed the file. Empty if there is none."""
        return _git(self.root, "log", "-1", "--format=%B", "--", f":(literal){path}", allow=128)

    def author(self) -> tuple[str, str]:
        """The name and address that the person has set for their commits, in lower case. Both or neither are empty."""
        identity = _git(self.root, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT", allow=128)
        name, _, address = identity.casefold().partition(">")[0].partition(" <")
        return name, address

    def changed_by_others(self) -> set[str]:
        """The files that anyone has committed who has neither this person's name nor their address."""
        own_name, own_address = self.author()
        options = ("-z", "--relative", "--name-only", "--format=%x01%aN%x01%aE%x01")
        _, *fields = _git(self.root, "log", *options, "--", ".", allow=128).split("\x01")
        return {
            path
            for name, address, paths in zip(fields[::3], fields[1::3], fields[2::3], strict=True)
            if name.casefold() != own_name and address.casefold() != own_address
            for path in paths.strip("\0\n").split("\0")
        }

    def branches_with(self, path: str) -> list[str]:
        branches = _git(self.root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
        feed = "".join(f"refs/heads/{branch}:./{path}\n" for branch in branches)
        types = _git(self.root, "cat-file", "--batch-check=%(objecttype)", feed=feed).split("\n")
        return [branch for branch, found in zip(branches, types, strict=False) if found == "blob"]

    def last_version_of(self, path: str) -> str:
        """The file as it was last committed, even by a commit that only the reflog still knows. Empty if never."""
        options = ("--all", "--reflog", "--full-history", "--no-renames", "--diff-filter=AM", "-1", "--format=%H")
        commit = _git(self.root, "log", *options, "--", f":(literal){path}", allow=128).strip()
        return commit and _git(self.root, "cat-file", "blob", f"{commit}:./{path}")

    @contextmanager
    def worktree(self, branch: str, folder: Path, *, detached: bool = False) -> Iterator["Repository"]:
        """The vault as `branch` has it, checked out in `folder` for a while. A new branch starts at HEAD.

        With `detached` no branch is made or moved.
        """
        if branch.startswith("-") or not _git(self.root, "check-ref-format", "--normalize", f"heads/{branch}", allow=1):
            raise GitError(f"{branch!r} can't be the name of a git branch.", "Use one like lessons/run-make-check.")
        if not self.head():
            raise GitError("The repository has no commit to start a branch from.", "Commit something first.")
        self._remove_worktree(folder)  # one that a crash left
        exists = self.has_branch(branch)
        options = ["--detach"] if detached else [] if exists else ["-b", branch]
        start = self.head()
        try:
            _git(self.root, "worktree", "add", "--quiet", *options, str(folder), branch if exists else "HEAD")
            (folder / self.prefix).mkdir(parents=True, exist_ok=True)
            yield Repository(folder / self.prefix)
        finally:
            self._remove_worktree(folder)
            if not exists and not detached:  # a new branch goes again, unless it has moved from its start
                _git(self.root, "update-ref", "-d", f"refs/heads/{branch}", start, allow=1)

    def _remove_worktree(self, folder: Path) -> None:
        _git(self.root, "worktree", "remove", "--force", "--force", str(folder), allow=128)
        shutil.rmtree(folder, ignore_errors=True)

    def _commit_only(self, paths: Iterable[str], message: str) -> None:
        known = _git(self.root, "config", "--get-regexp", r"^user\.(name|email)$", ".", allow=1).split()
        identity = [
            part for name, value in FALLBACK_IDENTITY if name not in known for part in ("-c", f"{name}={value}")
        ]
        self._on_paths(paths, *identity, "commit", "--quiet", "--only", "--cleanup=whitespace", f"--message={message}")

    def _on_paths(self, paths: Iterable[str], *arguments: str) -> None:
        feed = "".join(f":(literal){path}\0" for path in paths)
        _git(self.root, *arguments, "--pathspec-from-file=-", "--pathspec-file-nul", feed=feed)


def is_installed() -> bool:
    return shutil.which("git") is not None


def find_repository(root: Path) -> Repository | None:
    """None when git is not installed, or no repository holds `root`."""
    if is_installed() and any((folder / ".git").exists() for folder in (root, *root.parents)):
        try:
            return Repository(root)
        except GitError as error:
            if "not a git repository" not in error.problem:
                raise
    return None


def init_repository(root: Path) -> Repository | None:
    """Makes `root` a repository of its own. None when git is not installed."""
    if not is_installed():
        return None
    _git(root, "init", "--quiet")
    return Repository(root)


def line_times(path: Path) -> dict[str, str]:
    """When each line of a file was committed, by its stripped text. Empty for a file outside a repository."""
    if not is_installed():
        return {}
    _leave_inherited_repository()
    from git import Repo, exc

    try:
        with Repo(path.parent, search_parent_directories=True) as repository:
            entries = list(repository.blame_incremental(None, str(path), no_textconv=True))
    except (exc.GitError, AssertionError, ValueError):  # it asserts that a commit's name is SHA-1
        return {}
    text = decode_text(path.read_bytes(), "replace").split("\n")
    return {text[line - 1].strip(): stamp(each.commit.authored_datetime) for each in entries for line in each.linenos}


def _among(paths: Iterable[str], listed: Iterable[str]) -> list[str]:
    """On macOS git lists a name as NFC, whatever the disk holds."""
    names = {unicodedata.normalize("NFC", name) for name in listed}
    return [path for path in paths if unicodedata.normalize("NFC", path) in names]


def _git(folder: Path, *arguments: str, feed: str = "", allow: int = 0) -> str:
    """The output of one command. `allow` is an exit status that is an answer, not a failure."""
    _leave_inherited_repository()
    from git.cmd import Git

    for pause in (0, *LOCK_RETRY_SECONDS):
        time.sleep(pause)
        with tempfile.TemporaryFile() as stdin:
            stdin.write(os.fsencode(feed))
            stdin.seek(0)
            status, output, complaint = Git(folder).execute(
                ["git", *arguments],
                istream=stdin,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                env={"GIT_OPTIONAL_LOCKS": "0"},
                # A supervisor's `kill -9` of our process group would leave git's lock behind. At a terminal git stays
                # attached, since signing may ask for a passphrase.
                start_new_session=not (sys.stdin and sys.stdin.isatty()),
            )
        if not status or ".lock" not in complaint:
            break
    if status in (0, allow):
        return os.fsdecode(output)
    if ".lock" in complaint and "File exists" in complaint:
        raise GitError(f"git is locked: {complaint.splitlines()[0].removeprefix('fatal: ')}", LOCK_FIX)
    said = shorten((complaint or os.fsdecode(output)).strip(), 1000) or f"exit status {status}, perhaps from a hook"
    is_full = any(words in complaint for words in FULL_DISK_WORDS)
    raise GitError(f"git failed: {said}", FULL_DISK_FIX if is_full else "Put right what git or its hook reports.")


def _leave_inherited_repository() -> None:
    for name in INHERITED:
        os.environ.pop(name, None)  # GitPython can add to the environment, but not take from it
