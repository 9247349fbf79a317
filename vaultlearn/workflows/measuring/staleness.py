"""Whether a file, command or tool that a lesson names has gone. When in doubt, it hasn't."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from vaultlearn.delivery.mentions import Mention, mentions
from vaultlearn.effect.history import History
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.moments import day
from vaultlearn.text.words import word_set

MAX_FOLDERS = 5000  # a larger checkout is not searched, and so nothing counts as gone from it
MAX_BYTES = 1 << 20
# Made by a build or an install, so missing from a clean checkout.
_GENERATED = word_set("node_modules target dist build out bin obj vendor venv coverage tmp __pycache__")
_FILE = re.compile(r"\.(?:md|txt|py|[cm]?[jt]sx?|go|rs|rb|java|kt|c|h|cpp|cs|php|sh|ps1|sql|json|ya?ml|toml|proto)$")
_PLAIN_PATH = re.compile(r"\w[\w./-]*")
_TASK = re.compile(r"(make|just|(?:npm|pnpm|yarn|bun) run) (\w[\w:.-]*)(?: [^=]*)?")
_TASK_FILES = {"make": ("makefile", "gnumakefile", ".mk"), "just": ("justfile", ".just")}
_OPEN_ENDED = re.compile(r"^(?:-?include |import |%|\$\()", re.MULTILINE)  # it may have tasks that it doesn't name


class Checkouts:
    """Looks at the projects' files, each project's once."""

    def __init__(self, folders: dict[str, list[Path]], history: History) -> None:
        self._roots = {project.casefold(): found[0] for project, found in folders.items()}
        self._history = history
        self._listings: dict[Path, list[str] | None] = {}

    def what_is_gone(self, lesson: Lesson) -> str:
        """A sentence, or nothing. What a lesson forbids need not exist, nor what a recovery's failure was about."""
        named = [each for each in mentions(lesson.statement) if not each.refused]
        named += [Mention("path", path, False) for path in lesson.list_of("paths")]
        losses = [self._loss(each, lesson) for each in named]
        return "" if lesson.kind == "recovery" and not all(losses) else next(filter(None, losses), "")

    def _loss(self, mention: Mention, lesson: Lesson) -> str:
        program = mention.text.split()[0]
        if mention.kind == "command" and not lesson.text_of("error") and (latest := self._history.lacking(program)):
            return f"`{program}` was not found when an agent last tried it, on {day(latest.started)}."
        roots = [self._roots.get(project.casefold()) for project in lesson.scope]
        path = mention.text if mention.kind == "path" else program.removeprefix("./") if "/" in program else ""
        # Bare words such as Node.js look like files too.
        is_marked = "/" in path or f"`{path}`" in lesson.statement
        if roots and all(
            root and (is_marked and self._lacks_path(root, path) if path else self._lacks_task(root, mention.text))
            for root in roots
        ):
            return f"`{path or mention.text}` is not in {', '.join(lesson.scope)}."
        return ""

    def _lacks_path(self, root: Path, path: str) -> bool:
        is_checkable = _PLAIN_PATH.fullmatch(path) and ".." not in path and (path.endswith("/") or _FILE.search(path))
        if not is_checkable or _GENERATED.intersection(path.split("/")) or os.path.exists(root / path):
            return False
        listing = self._listing(root)
        return listing is not None and not any(each.casefold().endswith(f"/{path.casefold()}") for each in listing)

    def _lacks_task(self, root: Path, command: str) -> bool:
        if not (task := _TASK.fullmatch(command)) or _FILE.search(task[2]):
            return False
        endings = _TASK_FILES.get(task[1], ("/package.json",))
        texts = _texts([path for path in self._listing(root) or () if path.casefold().endswith(endings)])
        named = re.compile(rf"(?<![\w-]){re.escape(task[2])}(?![\w-])")
        return bool(texts) and not any(named.search(text) or _OPEN_ENDED.search(text) for text in texts)

    def _listing(self, root: Path) -> list[str] | None:
        if root not in self._listings:
            self._listings[root] = _list_tree(root)
        return self._listings[root]


def _list_tree(root: Path) -> list[str] | None:
    """Every file, and every folder with a closing slash. None for a tree that is too large."""
    found: list[str] = []
    for count, (folder, folders, files) in enumerate(os.walk(root)):
        if count > MAX_FOLDERS:
            return None
        folders[:] = [name for name in folders if name not in _GENERATED and name not in (".git", ".venv")]
        prefix = Path(folder).as_posix()
        found += (f"{prefix}/{name}" for name in ("", *files))
    return found


def _texts(paths: Sequence[str]) -> list[str]:
    """Nothing if one can't be read, since the task may be in that one."""
    try:
        if all(os.path.isfile(path) and os.path.getsize(path) <= MAX_BYTES for path in paths):
            return [Path(path).read_text("utf-8", "replace") for path in paths]
    except OSError:
        pass
    return []
