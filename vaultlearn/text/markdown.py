"""Offsets of fences, sections and the first paragraph, for edits that leave every other byte alone.

mistune reads a note's links, but its tokens don't say where in the text they came from, and a splice needs that.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_FENCE_OR_LINE = re.compile(
    r" {0,3}(?P<marks>(?P<tick>`)``++(?![^\n]*`)|~{3,}+)[^\n]*+\n?(?P<held>(?:[^\n]*+\n?)*?)"
    r"(?:(?P<closing> {0,3}(?P=marks)(?(tick)`|~)*+[^\S\n]*+(?:\n|\Z))|\Z)"
    r"|[^\n]++\n?|\n"
)
_LIST_MARKER = re.compile(r"[ \t]{0,12}(?:[-*+]|\d{1,3}[.)])[ \t]")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+(.*))?$")
_CODE_OR_COMMENT = re.compile(
    r"(?=[ `~\\%<])(?:"  # which passes over most characters at once
    r"(?P<fence>^ {0,3}(?P<marks>`{3,}+(?![^\n]*`)|~{3,}+)(?:[^\n]*+\n?)*?(?:^ {0,3}(?P=marks)|\Z))"
    r"|\\.|(?P<ticks>`++)[^\n]{1,1000}?(?P=ticks)"
    r"|(?P<comment>%%.*?(?:%%|\Z)|<!--.*?(?:-->|\Z)))",
    re.DOTALL | re.MULTILINE,
)
_LINK = r"!?\[\[[^\[\]]*+\]\]|!?\[[^\[\]]*+\]\([^()]*+\)"
_FIELD = r"\**\w[\w -]{0,60}\**::(?=[ \t\[]|$)"
# A line that files or adorns a note, and says nothing: tags, embeds and bare links, Dataview fields and queries,
# a block id, a rule, lone HTML tags, or the first line of a callout.
_METADATA = re.compile(
    rf"[ \t>]*+(?:(?:[-*+] )?{_FIELD}.*|\[![\w-]+\].*|(?:[-*_] ?){{3,}}+|"
    rf"(?:(?:[Tt]ags?:|#[^\s#]++|{_LINK}|[\[(]{_FIELD}[^\])]*+[\])]|`\$?=[^`]*+`|\^[\w-]++|</?\w[^<>]*+>)[\s,|·>]*+)*+)"
)
_TRAILING_METADATA = re.compile(rf"\s*+(?:{_FIELD}.*|(?:#[^\s#]++\s*+)++)")
_QUERY_FENCE = re.compile(r" {0,3}[`~]++ *(?:dataview|dataviewjs|base|query|tasks|button|meta-bind\S*)\s")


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


@lru_cache(maxsize=32)  # reading or changing one note goes through its text many times
def blocks(text: str, start: int = 0) -> tuple[Block, ...]:
    return tuple(read_blocks(text, start))


def read_blocks(text: str, start: int = 0) -> Iterator[Block]:
    """One at a time, for a reader of only the first few."""
    for found in _FENCE_OR_LINE.finditer(text, start):
        if found["marks"]:
            yield Block(*found.span(), found["held"].replace("\r\n", "\n"), fenced=True, closed=bool(found["closing"]))
        else:
            yield Block(*found.span(), found[0].rstrip("\r\n"))


def heading_of(block: Block) -> tuple[int, str] | None:
    """The level and text, if the block is a heading."""
    heading = None if block.fenced or "#" not in block.text else _HEADING.match(block.text)
    return (len(heading[1]), (heading[2] or "").strip()) if heading else None


def sections(text: str, start: int = 0) -> list[SectionSpan]:
    """Each `## heading` outside fences, up to the next heading of its level or above."""
    marked = ((block, heading_of(block)) for block in blocks(text, start) if "#" in block.text[:4])
    tops = [(block, heading) for block, heading in marked if heading and heading[0] <= 2]
    ends = [*(block.start for block, _ in tops), len(text)][1:]
    return [
        SectionSpan(name, block.start, block.end, end)
        for (block, (level, name)), end in zip(tops, ends, strict=True)
        if level == 2
    ]


def find_section(text: str, heading: str, start: int = 0) -> SectionSpan | None:
    return next((span for span in sections(text, start) if span.heading.casefold() == heading.casefold()), None)


@lru_cache(maxsize=8)
def without_comments(text: str, start: int = 0) -> str:
    """With spaces in the place of what `%%` and HTML comments hide, so that offsets stay as they are."""
    if "%%" not in text and "<!--" not in text:
        return text
    return text[:start] + _CODE_OR_COMMENT.sub(_blank_if_comment, text[start:])


def _blank_if_comment(found: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]+", lambda line: " " * len(line[0]), found[0]) if found["comment"] else found[0]


def is_metadata(line: str) -> bool:
    return bool(_METADATA.fullmatch(line))


def first_paragraph(text: str, start: int = 0) -> tuple[int, int]:
    """The span of the first prose that a reader sees. Empty where a section or a fence comes first.

    A `# title`, comments and lines of metadata are passed over. A paragraph that ends in a colon takes in the list or
    the fence that it leads into.
    """
    visible = without_comments(text, start)
    taken: list[Block] = []
    leads_in = is_apart = False
    for block in blocks(visible, start):
        heading = heading_of(block)
        is_silent = bool(_QUERY_FENCE.match(visible, block.start)) if block.fenced else is_metadata(block.text)
        if is_silent and (not taken or not block.text.strip()):
            # The line that a comment filled doesn't end a paragraph.
            start, is_apart = block.end, is_apart or (bool(taken) and not text[block.start : block.end].strip())
            continue
        if not taken and heading and heading[0] == 1:
            start = block.end
            continue
        is_led_into = leads_in and (block.fenced or bool(_LIST_MARKER.match(block.text)))
        if heading or ((block.fenced or is_apart) and not is_led_into):
            break
        taken.append(block)
        is_apart = block.fenced
        leads_in = not block.fenced and (is_led_into or block.text.rstrip().endswith((":", "：")))
    if not taken:
        return start, start
    paragraph = visible[taken[0].start : taken[-1].end]
    return taken[0].start + len(paragraph) - len(paragraph.lstrip()), taken[0].start + len(paragraph.rstrip())


def run_together(markdown: str) -> str:
    """On one line: a list's items parted by semicolons, and a fence's lines as code spans."""
    line = ""
    for block in blocks(markdown):
        if block.fenced:
            line += " " + ", ".join(f"`{code.strip()}`" for code in block.text.splitlines() if code.strip())
        elif line and _TRAILING_METADATA.fullmatch(block.text):
            continue
        elif marker := _LIST_MARKER.match(block.text):
            line = line.rstrip()
            line += (" " if line[-1:] in ":：;.," else "; ") + block.text[marker.end() :]
        else:
            line += " " + block.text.lstrip("> ")
    return line.strip()


def splice(text: str, start: int, end: int, new: str) -> str:
    """Replaces a span with `new`, whose line endings become the file's."""
    return text[:start] + new.replace("\r\n", "\n").replace("\n", newline_of(text)) + text[end:]


def gap_before(text: str, offset: int) -> str:
    """The newlines needed for a new block at `offset` to follow a blank line."""
    tail = text[max(0, offset - 4) : offset].replace("\r", "")
    return "" if not tail or tail.endswith("\n\n") else "\n" if tail.endswith("\n") else "\n\n"
