"""A git merge driver for conflicts of our own making: two clones changed one list of links, or promoted one id.

It makes the three versions of a note agree on those, and leaves the rest to `git merge-file`. git's `union` driver
would settle the lists too, but would also run two rewordings of a statement together.
"""

import shlex
import sys
from contextlib import suppress
from pathlib import Path

from vaultlearn.config.settings import VaultSettings
from vaultlearn.vault import backlinks, git, pages
from vaultlearn.vault.candidate import own_lines
from vaultlearn.vault.frontmatter import BrokenHeaderError, read_properties
from vaultlearn.vault.note import PROJECTS, TOPICS

TALLIED = ("promoted", "sessions", "first-seen", "last-seen", PROJECTS, TOPICS, "tags")


def register(repository: git.Repository, settings: VaultSettings) -> None:
    # -P keeps the repository's own files off the import path.
    driver = f"{shlex.quote(Path(sys.executable).as_posix())} -P -m {__name__} %A %O %B"
    command = f"{driver} || git merge-file -L ours -L base -L theirs %A %O %B"
    folder = "" if settings.library.backlinks_in_own_notes else f"{settings.folders.library}/"
    repository.use_merge_driver("vaultlearn", command, f"{folder}**/*.md")


def _agree_on_promotion(ours: str, base: str, theirs: str) -> list[str]:
    """Two promotions of one lesson become the earlier, if they differ only in dates, counts, quotes and links."""
    with suppress(BrokenHeaderError, UnicodeError):
        day, first = min((str(read_properties(text).get("promoted", "")), text) for text in (ours, theirs))
        if day and not base and _substance(ours) == _substance(theirs):
            return [first, first, first]
    return [ours, base, theirs]


def _substance(text: str) -> object:
    properties = {name: value for name, value in read_properties(text).items() if name not in TALLIED}
    return properties, own_lines(backlinks.remove_items(text, lambda _: True))


def _agree_on_listing(ours: str, base: str, theirs: str) -> list[str]:
    """A page's list keeps the items that either side added, and drops those that either removed."""
    if pages.read_listing(ours) is None or pages.read_listing(theirs) is None:
        return [ours, base, theirs]
    mine, common, yours = (
        {(heading, item) for heading, items in (pages.read_listing(text) or {}).items() for item in items}
        for text in (ours, base, theirs)
    )
    merged = pages.in_order((mine & yours) | ((mine | yours) - common))
    # Without a base both clones began the page, perhaps one with the person's words in it.
    base = base or next((text for text in (ours, theirs) if not pages.holds_writing(text)), "")
    return [
        text if pages.read_listing(text) is None else pages.with_listing(text, merged) for text in (ours, base, theirs)
    ]


def _agree_on_related(*texts: str) -> list[str]:
    """So does the list of related notes, where both sides changed it."""
    mine, common, yours = ({line.text for line in backlinks.related_items(text)} for text in texts)
    if common in (mine, yours):
        return list(texts)
    agreed = [backlinks.remove_items(text, lambda item: item not in mine & common & yours) for text in texts]
    for item in sorted((mine | yours) - common, key=str.casefold):
        agreed = [backlinks.add_item(text, item[2:]) for text in agreed]
    return agreed


if __name__ == "__main__":
    files = [Path(name) for name in sys.argv[1:]]
    versions = [file.read_bytes().decode(errors="surrogateescape") for file in files]
    agreed = _agree_on_related(*_agree_on_listing(*_agree_on_promotion(*versions)))
    for file, version in zip(files, agreed, strict=True):
        file.write_bytes(version.encode(errors="surrogateescape"))
    sys.exit(1)  # so that the command goes on to `git merge-file`, as it does once vaultlearn is uninstalled
