"""Which note a path, a name or an id in a log means."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from vaultlearn.text.words import words

DISTINCTIVE_WORDS = 3  # a shorter name, such as README, may be any project's file


class Addresses:
    def __init__(self, lesson_ids: Mapping[str, str], vault_root: str = "") -> None:
        """`lesson_ids` has every note's path, with "" for one that is no lesson."""
        self.resolve = cache(self._resolve)
        self.by_id = {lesson_id: path for path, lesson_id in lesson_ids.items() if lesson_id}
        self._root = _key(vault_root).rstrip("/") + "/"
        self._paths = {_key(path): path for path in lesson_ids}
        self._names: dict[str, list[str]] = defaultdict(list)
        for key, path in self._paths.items():
            self._names[key.rpartition("/")[2].removesuffix(".md")].append(path)

    def _resolve(self, target: str) -> str | None:
        key = _key(target)
        if not key.endswith(".md"):
            return self.by_id.get(key) or self._paths.get(f"{key}.md") or self._named(posixpath.basename(key))
        path = posixpath.normpath(key)
        name = posixpath.basename(path).removesuffix(".md")
        if path.startswith(self._root):
            # By name too, since a promotion moves the note.
            return self._paths.get(path.removeprefix(self._root)) or self._named(name)
        # Another machine's copy of the vault, or a name with the start of its sentence still before it.
        parts = name.split(" ")
        endings = (" ".join(parts[start:]) for start in range(len(parts)))
        return next((found for end in endings if (found := self._named(end)) and _is_distinctive(end)), None)

    def _named(self, name: str) -> str | None:
        paths = self._names.get(name, [])
        return paths[0] if len(paths) == 1 else None


def _is_distinctive(name: str) -> bool:
    return len(words(name)) >= DISTINCTIVE_WORDS


def _key(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold().replace("\\", "/")
