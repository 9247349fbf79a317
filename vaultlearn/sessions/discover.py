"""Finds log files, and knows how long agents keep them. It imports no reader, which keeps an idle sync quick."""

import glob
import os
import re
import stat
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from vaultlearn.agents.registry import AGENTS
from vaultlearn.sessions.logfile import Fields, text_beside

PARSER_VERSION = 4  # raise it when any reader's output changes, and every log is read again

_DATABASES = (".db", ".sqlite", ".sqlite3", ".vscdb")
_SUFFIXES = (".jsonl", ".ndjson", ".json", ".zst", ".md", ".txt", *_DATABASES)
_RESET = ".jsonl.reset."  # OpenClaw renames a log so when a new session begins
_NEVER_ENTERED = {".git", "node_modules", ".venv", ".obsidian", "subagents", "tool-results"}
_APPLICATION_DATA = {"XDG_CONFIG_HOME": ".config", "APPDATA": "AppData/Roaming", "": "Library/Application Support"}
_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_EDITOR_SERVERS = (".vscode-server", ".vscode-server-insiders", ".cursor-server")
_DEFAULT_DAYS = 30
_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


class Source(NamedTuple):
    path: Path  # a file or a folder
    agent: str = ""  # whose usual folder it is
    suffixes: tuple[str, ...] = _SUFFIXES
    only: tuple[str, ...] = ()  # globs that stand in for a search of the whole folder


class LogFile(Struct, frozen=True, order=True, gc=False):
    path: str
    size: int
    modified: float
    signature: str  # differs after any write, even one that restores the size and the time of modification


def usual_sources(vault: Path) -> list[Source]:
    """Each agent's main place, and those of its other places that exist."""
    sources: dict[Path, Source] = {}
    for home in dict.fromkeys(("", _windows_home())):
        starts = {"{vault}": [str(vault)], **_application_folders(home)}
        for name, agent in AGENTS.items():
            for logs in agent.logs:
                start, _, rest = logs.place[0].partition("/")
                is_main = not home and logs is agent.logs[0] and start not in starts
                paths = [f"{up}/{rest}" for up in starts[start]] if start in starts else [agent.path(logs.place, home)]
                for path in map(Path, paths if is_main else filter(os.path.exists, paths)):
                    sources.setdefault(path, Source(path, name, logs.suffixes, logs.only))
    return list(sources.values())


def _application_folders(other_home: str) -> dict[str, list[str]]:
    home, variables = other_home or Path.home(), {} if other_home else dict(os.environ)
    apps = [variables.get(variable) or f"{home}/{usual}" for variable, usual in _APPLICATION_DATA.items()]
    editors = [f"{folder}/{editor}/User" for folder in apps for editor in _EDITORS]
    editors += [f"{home}/{server}/data/User" for server in _EDITOR_SERVERS]
    return {"{apps}": apps, "{editor}": list(filter(os.path.isdir, editors))}


def _windows_home() -> str:
    """As WSL sees it, or empty. Windows puts a folder of the person's own on the PATH, so no other's home is taken."""
    if "WSL_DISTRO_NAME" not in os.environ and not os.path.exists("/proc/sys/fs/binfmt_misc/WSLInterop"):
        return ""
    on_path = (folder.partition("/AppData/") for folder in os.get_exec_path())
    homes = (os.environ.get("USERPROFILE", ""), *(home for home, found, _ in on_path if found))
    return next(filter(os.path.isdir, (*homes, f"/mnt/c/Users/{Path.home().name}")), "")


def package_times() -> list[int]:
    """They change when a package is installed, which may add a reader."""
    folders = (folder for folder in sys.path if folder.endswith("-packages") and os.path.isdir(folder))
    return [os.stat(folder).st_mtime_ns for folder in folders]


def find_logs(source: Source) -> list[LogFile]:
    """In a fixed order. A file that is named outright is taken whatever its suffix."""
    top = str(source.path)
    matches = (source.path / name for pattern in source.only for name in glob.iglob(pattern, root_dir=top))
    paths = [top] if os.path.isfile(top) else map(str, matches) if source.only else _walk(top, source.suffixes)
    return sorted(filter(None, map(_describe, paths)))


def _walk(top: str, suffixes: tuple[str, ...]) -> Iterator[str]:
    linked = set()
    for folder, inside, names in os.walk(top, followlinks=True):
        target = os.path.realpath(folder) if folder == top or os.path.islink(folder) else ""
        is_new = not target or target not in linked  # links may lead in a circle
        linked.add(target)
        inside[:] = [name for name in inside if is_new and name not in _NEVER_ENTERED]
        start = os.path.join(folder, "")
        yield from [start + name for name in names if is_new and (name.lower().endswith(suffixes) or _RESET in name)]


def _describe(path: str) -> LogFile | None:
    try:
        status = os.stat(path)
        journal = os.stat(f"{path}-wal") if path.endswith(_DATABASES) and os.path.exists(f"{path}-wal") else None
    except OSError:  # deleted as we looked
        return None
    place = zlib.crc32(os.fsencode(path))  # some file systems give no inode
    signature = f"{PARSER_VERSION} {place} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    if journal and journal.st_size:
        signature += f" {journal.st_size} {journal.st_mtime_ns}"
    return LogFile(path, status.st_size, status.st_mtime, signature) if stat.S_ISREG(status.st_mode) else None


def days_kept(source: Source) -> float | None:
    """None if it is not known to delete them."""
    if source.agent not in ("claude", "gemini") or source.path.name == "history.jsonl":
        return None
    settings = Fields(text_beside(source.path.with_name("settings.json")))
    if source.agent == "claude":
        return days if isinstance(days := settings["cleanupPeriodDays"], int) else _DEFAULT_DAYS
    retention = Fields(settings.first("general.sessionRetention", "sessionRetention"))
    age = re.fullmatch(r"(\d{1,6})([hdwm])", retention.text("maxAge"))
    return None if retention["enabled"] is False else int(age[1]) * _DAYS_IN[age[2]] if age else _DEFAULT_DAYS
