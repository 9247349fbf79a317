"""The form of a page that vaultlearn keeps: one generated list, and whatever the person writes around it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, get_args

from vaultlearn.model.lesson import PropertyValue
from vaultlearn.text import inert
from vaultlearn.text.markdown import gap_before, splice
from vaultlearn.vault.frontmatter import BrokenHeaderError, body_start, read_properties
from vaultlearn.vault.note import Note

PageKind = Literal["project", "topic", "session"]  # each is also the property that names a page's subject
Listing = Mapping[str, Sequence[str]]  # list items by heading; those under "" come first, with none

PAGE_KINDS: tuple[PageKind, ...] = get_args(PageKind)
TAG = "vaultlearn"
LATEST = "Latest"
HEADING_ORDER = (
    "", "Projects", "Topics", "Folders", LATEST,
    "Rules", "Facts", "Discoveries", "Decision log", "Procedures", "Questions",
)  # fmt: skip
LAST_HEADINGS = ("Chores", "Dormant", "Retired")

_START = "<!-- vaultlearn keeps this list current. Write above or below it. -->"
_END = "<!-- end of list -->"
_LIST = re.compile(rf"^{re.escape(_START)}(.*)^{re.escape(_END)}", re.MULTILINE | re.DOTALL)


def new_page(kind: PageKind, name: str, aliases: Sequence[str] = ()) -> str:
    heading = "" if kind == "session" else f"\n# {inert.prose(name)}\n"
    return Note(heading).set_properties({kind: name, "tags": [f"{TAG}/{kind}"], "aliases": list(aliases) or None}).text


def subject_of(properties: Mapping[str, PropertyValue]) -> tuple[PageKind, str] | None:
    """What one of our pages is about. None for any other note."""
    for kind in PAGE_KINDS:
        if (name := properties.get(kind)) and f"{TAG}/{kind}" in str(properties.get("tags")):
            return kind, name[0] if isinstance(name, list) else str(name)
    return None


def read_listing(text: str) -> dict[str, list[str]] | None:
    """None where the text has no list of ours."""
    if (found := _LIST.search(text)) is None:
        return None
    listing: dict[str, list[str]] = {}
    heading = ""
    for line in found[1].splitlines():
        if line.startswith("## "):
            heading = line[3:]
        elif line.strip():
            listing.setdefault(heading, []).append(line)
    return listing


def with_listing(text: str, listing: Listing) -> str:
    blocks = (
        (f"## {heading}\n\n" if heading else "") + "\n".join(items) for heading, items in listing.items() if items
    )
    generated = "\n\n".join([_START, *blocks, _END])
    if found := _LIST.search(text):
        return splice(text, *found.span(), generated)
    return splice(text, len(text), len(text), f"{gap_before(text, len(text))}{generated}\n")


def in_order(items: Iterable[tuple[str, str]]) -> Listing:
    """From headings and items. The order follows from their text alone, so that two clones arrive at the same page."""
    listing: dict[str, set[str]] = {}
    for heading, item in items:
        listing.setdefault(heading, set()).add(item)
    places = {heading: place for place, heading in enumerate((*HEADING_ORDER, None, *LAST_HEADINGS))}
    return {
        heading: sorted(listing[heading], key=lambda item: (item.casefold(), item), reverse=heading == LATEST)
        for heading in sorted(listing, key=lambda heading: (places.get(heading, places[None]), heading))
    }


def holds_writing(text: str) -> bool:
    """Whether the person has added anything to a page or an index."""
    try:
        added = read_properties(text).keys() - {*PAGE_KINDS, "tags", "aliases", "agent", "date", "projects"}
    except BrokenHeaderError:
        return True
    return bool(added or re.sub(r"\A\s*# .*", "", _LIST.sub("", text[body_start(text) :])).strip())
