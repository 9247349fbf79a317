"""Which file a link means, by Obsidian's rules."""

import posixpath
from collections.abc import Iterable

from vaultlearn.vault.names import name_key


def link_name(path: str) -> str:
    """What a link and the file that it means have in common: the last segment, in any case, without `.md`."""
    return _file_key(path).removesuffix(".md")


def note_title(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


class Resolver:
    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = {}
        for path in paths:
            self._by_name.setdefault(_file_key(path), []).append(path)

    def copy(self) -> "Resolver":
        twin = Resolver(())
        twin._by_name = dict(self._by_name)  # the lists are shared, so they are replaced and never changed
        return twin

    def add(self, path: str) -> None:
        self._by_name[_file_key(path)] = [*self._by_name.get(_file_key(path), ()), path]

    def remove(self, path: str) -> None:
        self._by_name[_file_key(path)] = self.namesakes(path)

    def namesakes(self, path: str) -> list[str]:
        """The other files that a link by this file's bare name could mean."""
        return [other for other in self._by_name.get(_file_key(path), ()) if other != path]

    def resolve(self, source: str, target: str) -> str | None:
        """The path that `target` means in the note at `source`, spelled as on disk."""
        wanted = name_key(target)
        spellings = (wanted, f"{wanted}.md") if "." in wanted.rpartition("/")[2] else (f"{wanted}.md",)
        for spelling in spellings:
            if candidates := self._by_name.get(spelling.rpartition("/")[2]):
                if len(candidates) == 1 and "/" not in spelling:
                    return candidates[0]
                return _choose(candidates, posixpath.dirname(name_key(source)), spelling)
        return None


def _file_key(path: str) -> str:
    return name_key(path.rpartition("/")[2])


def _choose(candidates: list[str], folder: str, wanted: str) -> str | None:
    by_key = {name_key(path): path for path in candidates}
    if wanted.startswith(("./", "../")):
        return by_key.get(posixpath.normpath(posixpath.join(folder, wanted)))
    if wanted in by_key or wanted.startswith("/"):
        return by_key.get(wanted.lstrip("/"))
    endings = [key for key in by_key if key.endswith(f"/{wanted}")]
    best = min(endings, key=lambda key: (not key.startswith(f"{folder}/"), len(key), key), default="")
    return by_key.get(best)
