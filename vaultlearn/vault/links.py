"""Finds, resolves and writes links by Obsidian's rules."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, unquote

from msgspec import Struct

from vaultlearn.config.settings import Folders
from vaultlearn.model.lesson import PropertyValue
from vaultlearn.text import inert
from vaultlearn.vault.files import VaultFile, name_key, read_settings
from vaultlearn.vault.frontmatter import BrokenHeaderError, body_start, read_properties
from vaultlearn.vault.note import PROJECTS, TOPICS

if TYPE_CHECKING:
    import mistune

WIKILINK = r"\[\[(?P<wiki_inside>[^\[\]\n]{1,1000}+)\]\]"
_MATH = r"\$\$[^$]{1,5000}+\$\$|\$(?!\s)[^$\n]{1,1000}+(?<!\s)\$(?!\d)"
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_WIKILINK = re.compile(WIKILINK)
_SIMPLE_URL = re.compile(r"\]\((https?://|[^()\s\\&<]*+(?=\)))")
_DEFINITION = re.compile(r"\[(?:[^\\\[\]]|\\.){1,999}+\]:", re.DOTALL)  # of a reference link
_WHOLE_LINK = re.compile(rf"{WIKILINK}|\[(?:\\.|[^\\\[\]])*+\]\([^\n]*\)")

Token = dict[str, Any]


class Link(Struct, frozen=True, array_like=True, gc=False):
    target: str  # as written, without its heading or display text
    commented: bool = False  # inside %% %%, where it is indexed but hidden
    listed_under: str = ""  # for a link in a list: the `## heading` above it, in lower case, or our property


def parse_links(body: str) -> list[Link]:
    """In order. Links to the web and to the note's own headings are left out."""
    if "[[" not in body and "](" not in body and "]:" not in body:
        return []
    links, heading, commented = [], "", False
    for block in _parser()(body):
        assert isinstance(block, dict)
        if block["type"] == "heading" and block["attrs"]["level"] <= 2:
            heading = "".join(token.get("raw", "") for token in _walk(block)).strip().casefold()
        for token in _walk(block):
            if token["type"] == "comment_mark":
                commented = not commented
            elif target := _target(token):
                links.append(Link(target, commented, heading if block["type"] == "list" else ""))
    return links


def note_links(text: str) -> list[Link]:
    """Those in its properties, if they can be read, and then those in its body."""
    links = parse_links(text[body_start(text) :])
    with suppress(BrokenHeaderError):
        return [*property_links(read_properties(text)), *links]
    return links


def skim_links(body: str) -> list[Link] | None:
    """Whatever looks like a link, even in code: all that `parse_links` finds, in a fiftieth of its time.

    None if a Markdown link is too intricate to be sure of.
    """
    urls = _SIMPLE_URL.findall(body)
    if ("]:" in body and _DEFINITION.search(body)) or len(urls) != body.count("]("):
        return None
    targets = (*map(wiki_target, _WIKILINK.findall(body)), *map(url_target, urls))
    return [Link(target) for target in targets if target]


def property_links(properties: Mapping[str, PropertyValue]) -> list[Link]:
    """A property links only when the link is its whole value, or a whole item of its list."""
    return [
        Link(target, listed_under=name if name in (PROJECTS, TOPICS) else "")
        for name, value in properties.items()
        for item in (value if isinstance(value, list) else [value])
        if (target := whole_link_target(str(item)))
    ]


@lru_cache(maxsize=4096)  # thousands of notes link to one project
def whole_link_target(value: str) -> str:
    found = _WHOLE_LINK.fullmatch(value)
    if found and found["wiki_inside"]:
        return wiki_target(found["wiki_inside"])
    return next((link.target for link in parse_links(value)), "") if found else ""


def wiki_target(inside: str) -> str:
    """The note named between `[[` and `]]`. In a table, the pipe has a backslash before it."""
    return inside.partition("|")[0].removesuffix("\\").partition("#")[0].strip()


def url_target(url: str) -> str:
    """The file that a Markdown link names, or "" for an address outside the vault."""
    return "" if _SCHEME.match(url) else unquote(url.partition("#")[0])


def _target(token: Token) -> str:
    if token["type"] == "wikilink":
        return wiki_target(token["raw"])
    return url_target(token["attrs"]["url"]) if token["type"] in ("link", "image") else ""


def _walk(token: Token) -> Iterator[Token]:
    yield token
    for child in token.get("children", ()):
        yield from _walk(child)


@cache
def _parser() -> "mistune.Markdown":
    import mistune

    def emit(kind: str, group: str | int = 0) -> Any:
        def parse(_parser: object, found: re.Match[str], state: mistune.InlineState) -> int:
            state.append_token({"type": kind, "raw": found[group]})
            return found.end()

        return parse

    def skip_plain_text(_markdown: object, state: mistune.BlockState) -> None:
        for token in (token for block in state.tokens for token in _walk(block) if token["type"] != "heading"):
            if "[" not in token.get("text", "[") and "%%" not in token["text"]:
                del token["text"]

    markdown = mistune.create_markdown(renderer=None)
    markdown.before_render_hooks.append(skip_plain_text)
    markdown.inline.rules.remove("emphasis")  # costly, and it never hides a link
    markdown.inline.register("wikilink", f"!?{WIKILINK}", emit("wikilink", "wiki_inside"), before="link")
    markdown.inline.register("math", _MATH, emit("math"), before="link")
    markdown.inline.register("comment_mark", "%%", emit("comment_mark"), before="link")
    return markdown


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
        self._by_name[_file_key(path)] = [*self.namesakes(path), path]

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

    def __call__(self, source: str, target: str, label: str = "", *, by_path: bool = False) -> str:
        """A link from the note at `source` to `target`, which need not exist yet. `by_path` is never by bare name."""
        address = target if by_path and self.style.path_format != "relative" else self.address(source, target)
        label = label or note_title(target)
        if self.style.markdown or _BREAKS_WIKILINK.search(address + label):
            return f"[{inert.prose(label)}]({as_url(address)})"
        address = address.removesuffix(".md")
        return f"[[{address}]]" if address == label else f"[[{address}|{label}]]"

    def address(self, source: str, target: str) -> str:
        if self.style.path_format == "relative":
            return relative_address(source, target)
        if self.style.path_format == "absolute" or self.resolver.namesakes(target):
            return target
        return posixpath.basename(target)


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
        with suppress(OSError), (root / path).open("rb") as file:
            opening = file.read(SAMPLE_BYTES)
            lead += len(_MARKDOWN_LINK.findall(opening)) - opening.count(b"[[")
    return lead > 0
