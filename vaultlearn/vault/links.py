"""Finds a note's links as Obsidian does: wikilinks and Markdown links, outside code, math and HTML."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from msgspec import Struct

from vaultlearn.model.lesson import PropertyValue

if TYPE_CHECKING:
    import mistune

WIKILINK = r"\[\[(?P<wiki_inside>[^\[\]\n]{1,1000}+)\]\]"
_MATH = r"\$\$[^$]{1,5000}+\$\$|\$(?!\s)[^$\n]{1,1000}+(?<!\s)\$(?!\d)"
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_WHOLE_LINK = re.compile(rf"{WIKILINK}|\[[^\[\]]*+\]\([^\n]*\)")

Token = dict[str, Any]


class Link(Struct, frozen=True, array_like=True, gc=False):
    target: str  # as written, without its heading or display text
    commented: bool = False  # inside %% %%, where it is indexed but hidden
    listed_under: str = ""  # for a link in a list: the `## heading` above it, in lower case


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


def property_links(properties: Mapping[str, PropertyValue]) -> list[Link]:
    """A property links only when the link is its whole value, or a whole item of its list."""
    values = (item for value in properties.values() for item in (value if isinstance(value, list) else [value]))
    whole = (value for value in values if isinstance(value, str) and _WHOLE_LINK.fullmatch(value))
    return [link for value in whole for link in parse_links(value)]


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

    markdown = mistune.create_markdown(renderer=None)
    markdown.inline.rules.remove("emphasis")  # costly, and it never hides a link
    markdown.inline.register("wikilink", f"!?{WIKILINK}", emit("wikilink", "wiki_inside"), before="link")
    markdown.inline.register("math", _MATH, emit("math"), before="link")
    markdown.inline.register("comment_mark", "%%", emit("comment_mark"), before="link")
    return markdown
