"""A git merge driver for conflicts of our own making: two clones changed one list of links, or promoted one id.

git's `union` driver would settle the first too, but would also run two rewordings of a statement together.
"""

import re
import shlex
import sys
from pathlib import Path

from vaultlearn.config.settings import VaultSettings
from vaultlearn.model.lesson import PropertyValue
from vaultlearn.vault import git, pages
from vaultlearn.vault.backlinks import LINK_ITEM, RELATED
from vaultlearn.vault.candidate import own_lines
from vaultlearn.vault.frontmatter import BrokenHeaderError, read_properties
from vaultlearn.vault.note import PROJECTS, TOPICS

NAME = "vaultlearn"
MARKER_SIZE = 41  # longer than any line of marks in a note
TALLIED = ("promoted", "sessions", "first-seen", "last-seen", PROJECTS, TOPICS, "tags")
_SIDE = r"((?:(?![<|=>]{N}\s).*\n)*+)"
_CONFLICT = re.compile(
    r"^<{N} .*\nSIDE\|{N} .*\nSIDE={N}\r?\nSIDE>{N} .*\n".replace("SIDE", _SIDE).replace("N", str(MARKER_SIZE)),
    re.MULTILINE,
)


def register(repository: git.Repository, settings: VaultSettings) -> None:
    """Whatever the driver can't settle, and everything once vaultlearn is uninstalled, is merged as usual."""
    # -P keeps the repository's own files off the import path.
    driver = f"{shlex.quote(Path(sys.executable).as_posix())} -P -m {__name__} %A %O %B"
    command = f"{driver} || git merge-file -L ours -L base -L theirs %A %O %B"
    folder = "" if settings.library.backlinks_in_own_notes else f"{settings.folders.library}/"
    repository.use_merge_driver(NAME, command, f"{folder}**/*.md")


def merge_files(ours: Path, base: Path, theirs: Path) -> bool:
    """Writes the result over `ours`, but only if every conflict is settled."""
    if not base.stat().st_size and (first := _first_promotion(ours, theirs)):
        ours.write_bytes(first)
        return True
    _merge_listings(ours, base, theirs)
    merged = git.merge_with_markers(ours, base, theirs, MARKER_SIZE)
    if merged is None:
        return False
    text = merged.decode(errors="surrogateescape")
    for conflict in reversed(list(_CONFLICT.finditer(text))):
        lines = _settle(*(re.findall(r"(?m)^.*\n", side) for side in conflict.groups()))
        if lines is None:
            return False
        text = text[: conflict.start()] + "".join(lines) + text[conflict.end() :]
    ours.write_bytes(text.encode(errors="surrogateescape"))
    return True


def _merge_listings(*files: Path) -> None:
    """Gives every version of a page the same merged list, which leaves git only what people wrote around it."""
    texts = [file.read_bytes().decode(errors="surrogateescape") for file in files]
    ours, base, theirs = list(map(pages.read_listing, texts))
    if ours is None or theirs is None:
        return
    merged = pages.merge_listings(ours, base or {}, theirs)
    if not texts[1]:  # both clones began the page, perhaps one with the person's words in it
        texts[1] = next((text for text in (texts[0], texts[2]) if not pages.holds_writing(text)), "")
    for file, text in zip(files, texts, strict=True):
        if pages.read_listing(text) is not None:
            file.write_bytes(pages.with_listing(text, merged).encode(errors="surrogateescape"))


def _first_promotion(*files: Path) -> bytes | None:
    """The earlier of two promotions of one lesson, if they differ only in dates, counts, quotes and links."""
    try:
        texts = sorted((file.read_bytes().decode() for file in files), key=_promoted_on)
        first, second = map(_substance, texts)
    except (UnicodeDecodeError, BrokenHeaderError):
        return None
    return texts[0].encode() if _promoted_on(texts[0]) and first == second else None


def _promoted_on(text: str) -> str:
    return str(read_properties(text).get("promoted", ""))


def _substance(text: str) -> tuple[dict[str, PropertyValue], list[str]]:
    properties = {name: value for name, value in read_properties(text).items() if name not in TALLIED}
    return properties, [line for line in own_lines(text) if not _is_about_links(line)]


def _settle(ours: list[str], base: list[str], theirs: list[str]) -> list[str] | None:
    """Keeps the links that either side added, and drops those that either removed."""
    head = _shared_start(ours, theirs)
    tail = _shared_start(ours[head:][::-1], theirs[head:][::-1])
    mine, yours = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
    differing = [*mine, *(line for line in yours if line not in mine)]
    if not all(map(_is_about_links, differing)):
        return None
    removed = {line for line in base if _is_listed(line) and (line not in ours or line not in theirs)}
    kept = [line for line in differing if line not in removed]
    if all(map(_is_listed, kept)):
        kept.sort(key=str.casefold)
    return [*ours[:head], *kept, *ours[len(ours) - tail :]]


def _shared_start(first: list[str], second: list[str]) -> int:
    differences = (index for index, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differences, min(len(first), len(second)))


def _is_about_links(line: str) -> bool:
    return line.strip() in ("", f"## {RELATED}") or _is_listed(line)


def _is_listed(line: str) -> bool:
    return bool(LINK_ITEM.fullmatch(line.rstrip()))


if __name__ == "__main__":
    sys.exit(0 if merge_files(*map(Path, sys.argv[1:])) else 1)
