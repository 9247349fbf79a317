"""Writes links the way the vault does."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from vaultlearn.config.vault import Folders
from vaultlearn.text import inert
from vaultlearn.vault.files import VaultFile
from vaultlearn.vault.obsidian import read_settings
from vaultlearn.vault.resolver import Resolver, note_title

SAMPLE_NOTES = 60
SAMPLE_BYTES = 20_000
_MARKDOWN_LINK = re.compile(rb"\]\([^():\n]{1,300}\.md[)#>]")
_BREAKS_WIKILINK = re.compile(r"[#|^\[\]`<$\\\x00-\x1f]|%%")
_BREAKS_URL = re.compile(r"[\x00-\x20%#?()<>\[\]\\`$|:&\"]")


class LinkStyle(NamedTuple):
    markdown: bool = False
    path_format: str = "shortest"  # or "relative" or "absolute"


class LinkWriter:
    def __init__(self, style: LinkStyle, resolver: Resolver) -> None:
        self.style = style
        self.resolver = resolver

    def __call__(self, source: str, target: str, label: str = "") -> str:
        """A link from the note at `source` to the file at `target`, which need not exist yet."""
        return self._written(self.address(source, target), label or note_title(target))

    def by_path(self, source: str, target: str, label: str) -> str:
        """Never by the bare name, for a target that is bound to get namesakes."""
        is_relative = self.style.path_format == "relative"
        return self._written(relative_address(source, target) if is_relative else target, label)

    def address(self, source: str, target: str) -> str:
        if self.style.path_format == "relative":
            return relative_address(source, target)
        if self.style.path_format == "absolute" or self.resolver.namesakes(target):
            return target
        return posixpath.basename(target)

    def _written(self, address: str, label: str) -> str:
        if self.style.markdown or _BREAKS_WIKILINK.search(address + label):
            return f"[{inert.prose(label)}]({as_url(address)})"
        address = address.removesuffix(".md")
        return f"[[{address}]]" if address == label else f"[[{address}|{label}]]"


def relative_address(source: str, target: str) -> str:
    """Always starts with a dot: without one, Obsidian prefers a namesake at the vault's root."""
    path = posixpath.relpath(f"/{target}", f"/{posixpath.dirname(source)}")
    return path if path.startswith("../") else f"./{path}"


def as_url(address: str) -> str:
    return _BREAKS_URL.sub(lambda found: quote(found[0], safe=""), address)


def detect_style(root: Path, files: Sequence[VaultFile], folders: Folders) -> LinkStyle:
    """What Obsidian is set to write, else what a sample of the person's own notes uses."""
    app = read_settings(root, "app.json")
    markdown, path_format = app.get("useMarkdownLinks"), "shortest"
    if not isinstance(markdown, bool):
        ours = tuple(f"{folder}/" for folder in (folders.workshop, folders.library, folders.templates))
        own = [file.path for file in files if file.is_note and not file.placeholder and not file.path.startswith(ours)]
        markdown = _prefers_markdown(root, own[:: len(own) // SAMPLE_NOTES + 1])
        # Such a vault is read outside Obsidian too, where only relative paths resolve.
        path_format = "relative" if markdown else "shortest"
    return LinkStyle(markdown, str(app.get("newLinkFormat", path_format)))


def _prefers_markdown(root: Path, paths: Sequence[str]) -> bool:
    lead = 0
    for path in paths:
        try:
            with (root / path).open("rb") as file:
                opening = file.read(SAMPLE_BYTES)
        except OSError:
            continue
        lead += len(_MARKDOWN_LINK.findall(opening)) - opening.count(b"[[")
    return lead > 0
