"""Which project a folder is in. Sync, hooks, `recall`, `export` and `forget` all ask here: standard library only."""

import os
import re
from collections import namedtuple
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import count

from vaultlearn.paths import folders_upward
from vaultlearn.text.decoding import read_small_file

UNKNOWN_PROJECT = "unknown"
MIN_FILES_SHARED_BY_CLONES = 3

# No pattern here is compiled before it is needed, which saves a hook a tenth of its time.
# Worktree layouts that keep the repository's name but not its place.
_BY_NAME = (
    r"/(?:conductor/workspaces|\.(?:cursor|superset|warp)/worktrees|\.claude-worktrees|\.codex/worktrees/[^/]+)/([^/]+)"
)
# Worktree layouts inside the repository, or beside it.
_BY_PLACE = r"(?:/\.(?:claude|gemini)/worktrees|/\.conductor|/\.trees|(?:/\.|[.-]|__)worktrees)/"
_ORIGIN = r"(?:\w+://)?(?:[^/]{0,400}@)?([\w.-]{2,})(?::\d+(?=/))?[:/]+(.{0,400}\w)"
_ORIGIN_SETTING = r'(?m)^\[remote "origin"\][^\[]*?^[ \t]*url[ \t]*=[ \t]*(\S+)'
_HOLDERS_OF_HOMES = ("/home", "/users")
_HOLDERS_OF_PROJECTS = ("", "/root", "/tmp", "/private/tmp", "/srv", "/opt", "/mnt", "/var", *_HOLDERS_OF_HOMES)


# Not typing.NamedTuple, whose import would take a fifth of a hook's time.
class Place(namedtuple("Place", "root origin is_checkout", defaults=("", False))):
    root: str  # the repository's main folder where that is known, else the folder itself or a bare name
    origin: str  # as host/owner/name
    is_checkout: bool  # `root` was seen on disk to be a repository

    @property
    def short_name(self) -> str:
        return (self.origin or self.root).rpartition("/")[2] or UNKNOWN_PROJECT

    def names(self) -> Iterator[str]:
        """What it may be called: `api`, then `acme-api`, and so on up the path, and then without end by number."""
        parts = [part for part in (self.origin or self.root).replace(":", "").split("/") if part]
        yield self.short_name
        yield from ("-".join(parts[-length:]) for length in range(2, len(parts) + 1))
        yield from (f"{self.short_name}-{number}" for number in count(2))


class KnownProjects:
    """The name that each origin, checkout and root goes by. The hooks' snapshot holds the same tables.

    `tables` has `origins`, `checkouts` and `roots`, which give names; `repositories`, which gives the short name of
    the origin that a root last had; and `samples`, checksums of files of each project known only from logs.
    """

    def __init__(self, tables: Mapping[str, Mapping[str, str]], aliases: Mapping[str, str]) -> None:
        self._tables = tables
        self._aliases = aliases

    def name_at(self, folder: str, origin: str = "") -> str:
        """The name that syncs have given this place, else the one that the next sync would."""
        place = locate(folder, origin)
        return aliased(self._known_name(place) or self._free_name(place), folder, place, self._aliases)

    def around(self, folder: str) -> dict[str, str]:
        """With its root, the folder's project and each that holds it, as a monorepo or a submodule's parent does."""
        found = {self.name_at(folder): checkout_root(folder)}
        for root in _checkouts_holding(folder):
            if root != folder:
                found.setdefault(self.name_at(root), root)
        return found

    def files_shared_with_namesake(self, place: Place) -> set[int]:
        """Their checksums, if they show this checkout to be a clone of a project that is known only from logs."""
        sample = set(map(int, self._get("samples", place.short_name.casefold()).split()))
        if not (sample and place.is_checkout):
            return set()
        shared = sample & checksums(git_paths(place.root, "ls-files"))
        return shared if len(shared) >= max(MIN_FILES_SHARED_BY_CLONES, len(sample) / 3) else set()

    def _known_name(self, place: Place) -> str:
        root, short_name = path_key(place.root), place.short_name.casefold()
        if name := self._get("origins", place.origin) or self._get("checkouts", checkout_id(place)):
            return name
        # A folder may hold first one repository and later another.
        is_same_repository = not place.origin or self._get("repositories", root) in ("", short_name)
        if root and is_same_repository and (name := self._get("roots", root) or self._get("roots", place.root)):
            return name
        is_known_by_name_alone = "/" not in root and not place.origin  # as some worktrees are
        if is_known_by_name_alone or self.files_shared_with_namesake(place):
            return place.short_name
        inside = () if place.is_checkout else (up for up in parents(root) if not is_home(up))
        return next(filter(None, (self._get("roots", up) for up in inside)), "")

    def _free_name(self, place: Place) -> str:
        taken = {name.casefold() for name in self._tables.get("roots", {}).values()}
        taken.update(name.casefold() for name in self._tables.get("origins", {}).values())
        return next(name for name in place.names() if name.casefold() not in taken)

    def _get(self, table: str, key: str) -> str:
        return self._tables.get(table, {}).get(key, "")


def aliased(name: str, folder: str, place: Place, aliases: Mapping[str, str]) -> str:
    """The longest pattern that fits counts, and may lead to a name that was itself renamed."""
    by_specificity = sorted(aliases, key=len, reverse=True)
    for _ in aliases:
        pattern = next((each for each in by_specificity if matches(each, (name,), folder, place)), None)
        if pattern is None:
            break
        name, folder, place = aliases[pattern], "", Place("")
    return name


def locate(folder: str, origin: str = "") -> Place:
    """Works for a folder that is gone, or that was on another system."""
    folder = real_path(folder)
    place = _checkout_around(folder) or _checkout_around(folded := _folded(folder)) or Place(folded)
    return place._replace(origin=plain_origin(origin) or place.origin)


def checkout_root(folder: str) -> str:
    """The top of this checkout or worktree, else the folder itself."""
    return next(_checkouts_holding(folder), folder)


def checkout_id(place: Place) -> str:
    """The same after the folder or its remote is renamed, and different for a new clone in the same folder."""
    made = _first_file(place)
    return f"{made.st_ino}-{made.st_mtime_ns}" if made else ""


def checkout_time(place: Place) -> float:
    """When the repository was cloned or started, in seconds. Infinite where that is not known."""
    made = _first_file(place)
    return made.st_mtime if made else float("inf")


def checked_out_branch(folder: str) -> str:
    """Empty outside a checkout, and on a detached HEAD."""
    top = next(_checkouts_holding(folder), "")
    return read_small_file(f"{_own_git_folder(top)}/HEAD").partition("refs/heads/")[2].strip() if top else ""


def git_paths(root: str, question: str) -> list[str]:
    """The paths that git lists in answer. Nothing where it can't say."""
    import subprocess

    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *question.split(), "-z", "--"]
    try:
        listed = subprocess.run(command, cwd=root, capture_output=True, timeout=1).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [os.fsdecode(path) for path in listed.split(b"\0") if path]


def checksums(paths: Iterable[str]) -> set[int]:
    import zlib

    return {zlib.crc32(path.encode(errors="replace")) for path in paths}


def plain_path(folder: str) -> str:
    """With forward slashes, an upper-case drive and no closing slash."""
    folder = folder.removeprefix("\\\\?\\").replace("\\", "/").rstrip("/")
    return folder[0].upper() + folder[1:] if folder[1:2] == ":" else folder


def real_path(folder: str) -> str:
    """Plain, and with symbolic links followed where the folder is on this machine."""
    folder = plain_path(folder)
    return plain_path(os.path.realpath(folder)) if _is_here(folder) else folder


def path_key(folder: str) -> str:
    """One spelling for a folder, whether Windows, WSL, Git Bash or Cygwin names it."""
    folder = plain_path(folder)
    if folder.lower().startswith(("//wsl$/", "//wsl.localhost/")):
        folder = "/" + "/".join(folder.split("/")[4:])
    drive, slash, rest = folder.removeprefix("/mnt").removeprefix("/cygdrive").removeprefix("/").partition("/")
    is_drive = drive[:1].isalpha() and (drive[1:] == ":" or (len(drive) == 1 and folder[0] == "/"))
    return f"{drive[0]}:{slash}{rest}".lower() if is_drive else folder


def parents(folder: str) -> Iterator[str]:
    while folder := folder.rpartition("/")[0]:
        yield folder


def plain_origin(origin: str) -> str:
    """The same for a remote's SSH and HTTPS addresses. Empty for what is no address."""
    found = origin and re.fullmatch(_ORIGIN, origin[:400].strip().rstrip("/").removesuffix(".git"))
    return f"{found[1]}/{found[2]}".lower() if found and not origin.startswith((".", "file:")) else ""


def without_credentials(origin: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", origin, count=1)


def is_home(folder: str) -> bool:
    """A home or top-level folder, which holds projects and is not one."""
    key = path_key(folder).lower()
    path = key[2:] if key[1:2] == ":" else key
    is_own = key == path_key(os.path.expanduser("~")).lower()
    return is_own or path in _HOLDERS_OF_PROJECTS or path.rpartition("/")[0] in _HOLDERS_OF_HOMES


def matches(pattern: str, names: Sequence[str], folder: str, place: Place) -> bool:
    """`pattern` is a name, an origin or a folder (which covers what is inside it), and may be a glob."""
    wanted = path_key(os.path.expanduser(pattern)).casefold()
    if "/" not in wanted:
        return any(wanted == name.casefold() or fnmatchcase(name.casefold(), wanted) for name in names)
    if place.origin and place.origin == plain_origin(pattern):
        return True
    paths = {path_key(path).casefold() for path in (folder, real_path(folder), place.root) if "/" in plain_path(path)}
    if any(f"{path}/".startswith(f"{wanted}/") for path in (*paths, place.origin)):
        return True
    is_glob = any(mark in wanted for mark in "*?[")
    return is_glob and any(fnmatchcase(path, wanted + end) for path in (*paths, place.origin) for end in ("", "/*"))


def _folded(folder: str) -> str:
    if "trees" not in folder and "conductor" not in folder:
        return folder
    if named := re.search(_BY_NAME, folder):
        return named[1]
    beside = re.search(_BY_PLACE, folder)
    return folder[: beside.start()] if beside and not is_home(folder[: beside.start()]) else folder


def _is_here(folder: str) -> bool:
    # A path from a log must not make us knock on a network share.
    return is_local(folder) and os.path.isdir(folder)


def is_local(folder: str) -> bool:
    """An absolute path that can be looked at without asking a network share."""
    return os.path.isabs(folder) and not plain_path(folder).startswith("//")


def _checkouts_holding(folder: str) -> Iterator[str]:
    """Innermost first. A home folder's repository is one of dotfiles, and holds no project."""
    upward = folders_upward(folder) if is_local(folder) else []
    return (up for up in upward if os.path.exists(os.path.join(up, ".git")) and not is_home(up))


def _checkout_around(folder: str) -> Place | None:
    top = checkout_root(folder) if _is_here(folder) else ""
    if not top or not os.path.exists(f"{top}/.git"):
        return None
    git = _common_git_folder(plain_path(top))
    origin = re.search(_ORIGIN_SETTING, config) if "origin" in (config := read_small_file(f"{git}/config")) else None
    root = git.removesuffix("/.git") if git.endswith("/.git") else plain_path(top)
    return Place(root, plain_origin(origin[1]) if origin else "", is_checkout=True)


def _own_git_folder(checkout: str) -> str:
    """The `.git` of a worktree or a submodule is a file that leads there."""
    pointer = read_small_file(f"{checkout}/.git").removeprefix("gitdir:").strip()
    return os.path.join(checkout, pointer or ".git")


def _common_git_folder(checkout: str) -> str:
    own = _own_git_folder(checkout)
    return plain_path(os.path.normpath(os.path.join(own, read_small_file(f"{own}/commondir").strip())))


def _first_file(place: Place) -> os.stat_result | None:
    """Git writes `description` as it makes a repository, and never again."""
    try:
        return os.stat(f"{_common_git_folder(place.root)}/description") if place.is_checkout else None
    except OSError:
        return None
