"""File names that work on every system and in a link."""

import itertools
import re
import unicodedata
from collections.abc import Iterable

from vaultlearn.text.terminal import one_line

MAX_NAME_BYTES = 120
_UNSAFE = re.compile(r'[\\/:*"<>|?#^\[\]%$=]')
_RESERVED = re.compile(r"(?i)(?:con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³]) *(?:\.|$)")


def safe_name(title: str) -> str:
    """A visible, portable note name, without its extension."""
    words = _UNSAFE.sub(" ", unicodedata.normalize("NFC", one_line(title)).replace("`", "")).split()
    name = " ".join(words).lstrip(". ").encode()[:MAX_NAME_BYTES].decode(errors="ignore").rstrip(". ")
    return f"Note {name}" if _RESERVED.match(name) else name or "Untitled"


def name_key(name: str) -> str:
    """Equal for names that some file system, or Obsidian, treats as one."""
    return unicodedata.normalize("NFC", name).casefold()


class Names:
    """The names taken anywhere in a vault: a second note with one of them could capture links to the first."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._taken = {name_key(path.rpartition("/")[2]) for path in paths}

    def claim(self, folder: str, title: str) -> str:
        """A path for a new note."""
        name = safe_name(title)
        spellings = (f"{name}.md" if number == 1 else f"{name} {number}.md" for number in itertools.count(1))
        free = next(spelling for spelling in spellings if name_key(spelling) not in self._taken)
        self._taken.add(name_key(free))
        return f"{folder}/{free}"
