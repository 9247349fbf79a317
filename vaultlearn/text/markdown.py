"""Offsets of fences, sections and the first paragraph, for edits that leave every other byte alone."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE = re.compile(r"[^\n]+\n?|\n")
_FENCE = re.compile(r" {0,3}(`{3,}+|~{3,}+)(.*)")
_LIST_MARKER = re.compile(r"[ \t]{0,12}(?:[-*+]|\d{1,3}[.)])[ \t]")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+(.*))?$")


class Block(NamedTuple):
    """One line of text, or one whole fenced block."""

    start: int
    end: int
    text: str  # a line without its ending, or what a fence holds
    fenced: bool = False
    closed: bool = True


class SectionSpan(NamedTuple):
    heading: str
    start: int
    body_start: int
    end: int


def newline_of(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def blocks(text: str, start: int = 0) -> Iterator[Block]:
    lines = _LINE.finditer(text, start)
    for line in lines:
        content = line[0].rstrip("\r\n")
        opening = _FENCE.match(content)
        if not opening or (opening[1][0] == "`" and "`" in opening[2]):
            yield Block(line.start(), line.end(), content)
            continue
        closing = next((later for later in lines if _closes(later[0], opening[1])), None)
        held = text[line.end() : closing.start() if closing else None].replace("\r\n", "\n")
        yield Block(line.start(), closing.end() if closing else len(text), held, fenced=True, closed=bool(closing))


def _closes(line: str, opening: str) -> bool:
    fence = _FENCE.match(line)
    return bool(fence and fence[1].startswith(opening) and not fence[2].strip())


def heading_of(block: Block) -> tuple[int, str] | None:
    """The level and text, if the block is a heading."""
    heading = None if block.fenced else _HEADING.match(block.text)
    return (len(heading[1]), (heading[2] or "").strip()) if heading else None


def sections(text: str, start: int = 0) -> list[SectionSpan]:
    """Each `## heading` outside fences, up to the next heading of its level or above."""
    found: list[SectionSpan] = []
    is_open = False
    for block in blocks(text, start):
        heading = heading_of(block)
        if heading is None or heading[0] > 2:
            continue
        if is_open:
            found[-1] = found[-1]._replace(end=block.start)
        is_open = heading[0] == 2
        if is_open:
            found.append(SectionSpan(heading[1], block.start, block.end, len(text)))
    return found


def find_section(text: str, heading: str, start: int = 0) -> SectionSpan | None:
    return next((span for span in sections(text, start) if span.heading.casefold() == heading.casefold()), None)


def first_paragraph(text: str, start: int = 0) -> tuple[int, int]:
    """Its span without the last line ending, after any `# title`. Empty where a section or fence comes first.

    A paragraph that ends in a colon takes in the list or the fence that it leads into.
    """
    taken: list[Block] = []
    leads_in = is_apart = False
    for block in blocks(text, start):
        heading = heading_of(block)
        if not block.fenced and (not block.text.strip() or (not taken and heading and heading[0] == 1)):
            start, is_apart = block.end, bool(taken)
            continue
        is_led_into = leads_in and (block.fenced or bool(_LIST_MARKER.match(block.text)))
        if heading or ((block.fenced or is_apart) and not is_led_into):
            break
        taken.append(block)
        is_apart = block.fenced
        leads_in = not block.fenced and (is_led_into or block.text.rstrip().endswith((":", "：")))
    if not taken:
        return start, start
    return taken[0].start, taken[0].start + len(text[taken[0].start : taken[-1].end].rstrip("\r\n"))


def run_together(markdown: str) -> str:
    """On one line: a list's items parted by semicolons, and a fence's lines as code spans."""
    line = ""
    for block in blocks(markdown):
        if block.fenced:
            line += " " + ", ".join(f"`{code.strip()}`" for code in block.text.splitlines() if code.strip())
        elif marker := _LIST_MARKER.match(block.text):
            line = line.rstrip()
            line += (" " if line[-1:] in ":：;.," else "; ") + block.text[marker.end() :]
        else:
            line += f" {block.text}"
    return line.strip()


def splice(text: str, start: int, end: int, new: str) -> str:
    """Replaces a span with `new`, whose line endings become the file's."""
    return text[:start] + new.replace("\r\n", "\n").replace("\n", newline_of(text)) + text[end:]


def gap_before(text: str, offset: int) -> str:
    """The newlines needed for a new block at `offset` to follow a blank line."""
    tail = text[max(0, offset - 4) : offset].replace("\r", "")
    return "" if not tail or tail.endswith("\n\n") else "\n" if tail.endswith("\n") else "\n\n"
