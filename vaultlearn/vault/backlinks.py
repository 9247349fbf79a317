"""Changes a note's links in place: its `## Related` list, and links to a note that moved. No other byte changes."""

import re
from collections.abc import Callable
from urllib.parse import quote

from vaultlearn.text import inert
from vaultlearn.text.markdown import Block, SectionSpan, blocks, find_section, splice
from vaultlearn.vault.frontmatter import body_start
from vaultlearn.vault.links import WIKILINK, as_url, note_links, parse_links, url_target, wiki_target

RELATED = "Related"
_WRITTEN_LINK = r"(?:\[\[[^\[\]\n]++\]\]|\[(?:\\.|[^\\\]\n]){0,500}+\]\([^\s()]++\))"
# A list item as we write them: one link, perhaps its reason, and nothing else.
LINK_ITEM = re.compile(rf"[-*+] (?P<link>{_WRITTEN_LINK})(?: · \*(?P<reason>[^*\n]++)\*)?")
_BULLET = re.compile(r"([-*+])[ \t]")
_DESTINATION = r"(?:<(?P<bracketed>[^<>#\n]{1,1000}+)|(?P<bare>(?:[^\s()#]|\([^\s()]{0,200}+\)){1,1000}+))"
_ADDRESS = re.compile(rf"{WIKILINK}|(?:\]\(|^\[[^\]\n]{{1,200}}+\]: ){_DESTINATION}", re.MULTILINE)
_WHOLE_LINK = re.compile(rf"!?(?:{WIKILINK}|\[(?P<label>[^\[\]\n]{{0,500}}+)\]\((?:<[^<>\n]++>|[^\s()]++)\))")
_OPENING = re.compile(r"```|~~~|\$\$|<(?!!-- vaultlearn)")  # of what may hide the lines below it

Means = Callable[[str], bool]  # whether a link's target is the note in question


def with_reason(link: str, reason: str) -> str:
    return f"{link} · *{inert.prose(reason)}*" if reason else link


def without_targets(markdown: str) -> str:
    """The same after a rename has changed its links."""
    return re.sub(_WRITTEN_LINK, "[]", markdown)


def add_backlink(text: str, link: str, means: Means) -> str | None:
    """Unchanged if the note already links there. None if an open fence or comment would hide the link."""
    if _shows_link(text, means):
        return text
    added = add_item(text, link)
    return added if _shows_link(added, means) else None


def remove_backlinks(text: str, means: Means) -> str:
    return remove_items(text, lambda item: any(means(link.target) for link in parse_links(item)))


def related_items(text: str) -> list[Block]:
    """Without any that the person has written more in."""
    section = find_section(text, RELATED, body_start(text))
    return (
        [line for line in _lines(text, section) if not line.fenced and LINK_ITEM.fullmatch(line.text)]
        if section
        else []
    )


def add_item(text: str, link: str) -> str:
    """At the end of the section's first list, or else of its text."""
    offset, bullet, heading = len(text), "", f"\n## {RELATED}\n\n"
    if section := find_section(text, RELATED, body_start(text)):
        offset, heading = section.body_start, ""
        for line in _lines(text, section):
            item = None if line.fenced else _BULLET.match(line.text)
            if bullet and not item and line.start > offset and text[line.start] not in " \t":
                break
            offset, bullet = line.end, item[1] if item else bullet
    lines = f"{heading}{bullet or '-'} {link}"
    # A note without a final newline stays that way, so that `remove_items` gives its bytes back.
    return splice(text, offset, offset, f"{lines}\n" if text[:offset].endswith("\n") else f"\n{lines}")


def remove_items(text: str, is_unwanted: Callable[[str], bool]) -> str:
    """A section that we began goes with its last item."""
    while item := next((item for item in related_items(text) if is_unwanted(item.text)), None):
        start, end = item.start, item.end
        section = find_section(text, RELATED, body_start(text))
        if section and text[section.body_start : section.end].replace("\r", "").rstrip("\n") == f"\n{item.text}":
            start, end = section.start, section.end
            start = len(re.sub(r"(?<=\n)\r?\n\Z", "", text[:start])) if end == len(text) else start
        text = text[:start] + text[end:] if text[:end].endswith("\n") else re.sub(r"\r?\n\Z", "", text[:start])
    return text


def _shows_link(text: str, means: Means) -> bool:
    return any(means(link.target) and not link.commented for link in parse_links(text[body_start(text) :]))


def _lines(text: str, section: SectionSpan) -> list[Block]:
    return [line for line in blocks(text[: section.end], section.body_start) if line.fenced or line.text.strip()]


def retarget_links(text: str, new_address: Callable[[str], str | None]) -> str:
    """`new_address` takes a link's target as written, and gives the path to write instead, or None."""
    for found in reversed(list(_ADDRESS.finditer(text))):
        group = found.lastgroup or ""
        target = wiki_target(found[group]) if group == "wiki_inside" else url_target(found[group])
        if not target or (address := new_address(target)) is None:
            continue
        if group == "wiki_inside":
            address = address if target.lower().endswith(".md") else address.removesuffix(".md")
            address = found[group].replace(target, address, 1)
        else:
            address = as_url(address) if group == "bare" else re.sub("[%#<>]", lambda mark: quote(mark[0]), address)
        text = _replace_if_link(text, *found.span(group), address)
    return text


def unlink(text: str, wording: Callable[[str, str], str | None]) -> str:
    """`wording` takes a link's target and the words that it shows, and gives plain text to replace it, or None."""
    for found in reversed(list(_WHOLE_LINK.finditer(text, body_start(text)))):
        label = found["label"] or (found["wiki_inside"] or "").rpartition("|")[2]
        if (links := parse_links(found[0])) and (plain := wording(links[0].target, label)) is not None:
            text = _replace_if_link(text, *found.span(), plain)
    return text


def _replace_if_link(text: str, start: int, end: int, new: str) -> str:
    """The parser gives no offsets, so a match is known to be a link, and not code, by what changing it does."""
    changed = text[:start] + new + text[end:]
    opens_an_item = text.endswith("\n- [[", 0, start) and not _OPENING.search(text, 0, start)  # as in a session's note
    return changed if opens_an_item or note_links(changed) != note_links(text) else text
