"""Points a note's links at their files again after a move. Headings and display text stay."""

import posixpath
import re
from collections.abc import Callable
from urllib.parse import quote

from vaultlearn.vault.link_style import as_url
from vaultlearn.vault.links import WIKILINK, url_target, wiki_target
from vaultlearn.vault.scan import scan_text

_DESTINATION = r"(?:<(?P<bracketed>[^<>#\n]{1,1000}+)|(?P<bare>(?:[^\s()#]|\([^\s()]{0,200}+\)){1,1000}+))"
_LINK = re.compile(rf"{WIKILINK}|(?:\]\(|^\[[^\]\n]{{1,200}}+\]: ){_DESTINATION}", re.MULTILINE)


def retarget_links(text: str, new_address: Callable[[str], str | None]) -> str:
    """`new_address` takes a link's target as written, and gives the path to write instead, or None."""
    for found in reversed(list(_LINK.finditer(text))):
        group = found.lastgroup or ""
        written = found[group]
        target = wiki_target(written) if group == "wiki_inside" else url_target(written)
        if not target or (address := new_address(target)) is None:
            continue
        if posixpath.splitext(target)[1].lower() != ".md" and group == "wiki_inside":
            address = address.removesuffix(".md")
        spelled = written.replace(target, address, 1) if group == "wiki_inside" else _as_destination(address, group)
        changed = text[: found.start(group)] + spelled + text[found.end(group) :]
        # The parser gives no offsets, so a match is known to be a link, and not code, by what changing it does.
        if scan_text(changed).links != scan_text(text).links:
            text = changed
    return text


def _as_destination(address: str, group: str) -> str:
    return re.sub("[%#<>]", lambda found: quote(found[0]), address) if group == "bracketed" else as_url(address)
