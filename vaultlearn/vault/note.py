"""A note: reading it, and changing one part of it at a time."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from itertools import filterfalse
from typing import Self

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import KINDS, STATUSES, Lesson, PropertyValue, Sighting, Status, digest
from vaultlearn.text import inert, markdown
from vaultlearn.text.markdown import Block, blocks, gap_before, run_together, splice, without_comments
from vaultlearn.text.redact import redact
from vaultlearn.vault import evidence
from vaultlearn.vault.frontmatter import body_start, read_properties, write_properties

REASONS_HEADING = "Why it ranks here"
LINKS_HEADING = "Links"
PROJECTS, TOPICS = "projects", "topics"  # the properties that link to pages
SET_BY_PERSON = "yours"
STUB = "stub"  # marks the note that stands in for a deleted candidate
FREE_TEXT = ("when", "rejected-because", "retired-because")  # typed by a person, who may paste a secret
NOT_WORDING = ("id", "kind", "status", "scope", "standing", "worded-by", "deliver-as", "tags", "personal")

_ID = re.compile(r"[a-z0-9]{8}")
_DIGESTS = re.compile(r"<!-- vaultlearn:((?: [^\s:]++:\w++)*+) -->\s*")
_MARKUP = re.compile(
    r"(?P<kept>\\.|`[^`]{1,1000}+`)"
    r"|!\[\[[^\[\]]*+\]\]|!\[[^\[\]]*+\]\([^()]*+\)|~~[^~]{1,1000}+~~"  # embeds, and what was struck out
    r"|\[\[(?:[^\[\]|]*+\|)?(?P<name>[^\[\]]*+)\]\]|\[(?P<label>[^\[\]]*+)\]\((?!\w+:)[^()]*+\)"
    r"|\[[\w -]{1,60}::[^\[\]]*+\]|(?: (?:#[^\W\d][\w/-]*+|\^[A-Za-z][\w-]*+)){1,20}+\s*+$"
)

Changes = Mapping[str, PropertyValue | None]  # None removes a property


class Note:
    """Each change is a splice, so every other byte stays. The properties and the digests are written by `text`."""

    def __init__(self, text: str = "---\n---\n") -> None:
        self.properties = read_properties(text)
        self._text, self._start, self._below_digests = text, body_start(text), ""
        # Release 0.2 kept the digests in two properties: the statement's, and the other parts'.
        former = ("generated", "generated-parts") if "kind" in self.properties else ()
        listed = "statement:" + " ".join(map(self.text_of, former))
        self.set_properties(dict.fromkeys(former))
        for line in self._blocks() if "<!-- vaultlearn:" in text else ():
            if not line.fenced and (comment := _DIGESTS.fullmatch(line.text)):  # in a fence, a quote put it there
                listed, self._below_digests = comment[1], text[line.end :]
                self._cut(line)
                break
        # By the name of the part. They tell the person's edits from our own, and stand in a comment that no one sees.
        self.digests = dict(part.rpartition(":")[::2] for part in listed.split() if not part.endswith(":"))

    @property
    def text(self) -> str:
        text, below = self._text, self._below_digests
        if self.digests:
            listed = " ".join(f"{name}:{value}" for name, value in sorted(self.digests.items()))
            place = len(text) - len(below) if below and text.endswith(below) else self._visible_end()
            text = splice(text, place, place, f"{gap_before(text, place)}<!-- vaultlearn: {listed} -->\n")
        return write_properties(text, self.properties)

    def text_of(self, name: str) -> str:
        value = self.properties.get(name, "")
        return (next(iter(value), "") if isinstance(value, list) else str(value)).strip()

    @property
    def scope(self) -> tuple[str, ...]:
        scope = self.properties.get("scope", [])
        return tuple(name.strip() for name in (scope if isinstance(scope, list) else str(scope).split(",")))

    def set_properties(self, changes: Changes) -> Self:
        for name, value in changes.items():
            if isinstance(value, str):
                self.properties[name] = inert.property_text(redact(value) if name in FREE_TEXT else value)
            elif value is None:
                self.properties.pop(name, None)
            else:
                self.properties[name] = list(map(inert.property_text, value)) if isinstance(value, list) else value
        return self

    def set_links(self, links: Mapping[str, Sequence[str]]) -> Self:
        """For lists of links that we wrote, which must not be made inert. An empty list removes the property."""
        self.properties |= {name: list(values) for name, values in links.items()}
        return self.set_properties({name: None for name, values in links.items() if not values})

    def set_status(self, status: Status, *, by_person: bool = False) -> Self:
        """Also notes who set it. Syncs move a candidate between `seen`, `ready` and `dormant` only if we did."""
        self.digests["status"] = SET_BY_PERSON if by_person else status
        return self.set_properties({"status": status})

    def drop_values(self, is_unwanted: Callable[[str], bool], spared: Collection[str] = ()) -> None:
        """Drops those properties and list items, but for dates and what vaultlearn files the note by."""
        for name in self.properties.keys() - {*NOT_WORDING, *spared}:
            if isinstance(value := self.properties[name], list) and value:
                self.set_links({name: list(filterfalse(is_unwanted, value))})
            elif isinstance(value, str) and is_unwanted(value) and not re.match(r"\d{4}-\d\d-\d\d", value):
                del self.properties[name]

    @property
    def body(self) -> str:
        """All below the properties, but for the digests."""
        return self._text[self._start :]

    @body.setter
    def body(self, body: str) -> None:
        self._text = splice(self._text, self._start, len(self._text), body)

    @property
    def statement(self) -> str:
        return _read_statement(self._text[slice(*self._statement_span())])

    @property
    def is_annotated(self) -> bool:
        """Whether the person put a link, a tag or a comment into the statement, which rewording it would lose."""
        return inert.plain(run_together(self._text[slice(*self._statement_span())])) != self.statement

    def set_statement(self, statement: str) -> Self:
        start, end = self._statement_span()
        ending = "" if start < end else "\n\n" if end < len(self._text) else "\n"
        self._text = splice(self._text, start, end, inert.prose(redact(statement)) + ending)
        return self

    @property
    def sections(self) -> dict[str, str]:
        """Markdown by heading, without the evidence. Of two sections with one heading, the first counts."""
        return _read_sections(self._text, self._start)

    def set_section(self, heading: str, content: str) -> None:
        """Replaces a section, adds it above the evidence, or removes it for ""."""
        text = self._text
        if present := markdown.find_section(text, heading, self._start):
            start, end = present.start, present.end
        else:
            below = markdown.find_section(text, evidence.HEADING, self._start)
            start = end = below.start if below else len(text)
        section = f"{gap_before(text, start)}## {heading}\n\n{content}\n" + ("\n" if end < len(text) else "")
        self._text = splice(text, start, end, section if content else "")

    def drop_items(self, is_unwanted: Callable[[str], bool]) -> None:
        """Drops those list items from the sections."""
        start = next((section.start for section in markdown.sections(self._text, self._start)), len(self._text))
        for line in reversed(blocks(self._text, start)):
            if not line.fenced and line.text.startswith("- ") and is_unwanted(line.text):
                self._text = self._text[: line.start] + self._text[line.end :]

    @property
    def evidence(self) -> tuple[Sighting, ...]:
        return tuple(self._excerpts().values())

    def set_evidence(self, wanted: Sequence[Sighting]) -> Self:
        """Removes and adds whole excerpts. Those that stay, and any prose between them, are not touched."""
        turns, shown = {sighting.turn for sighting in wanted}, self._excerpts()
        for block in reversed([block for block, sighting in shown.items() if sighting.turn not in turns]):
            self._cut(block)
        turns -= {sighting.turn for sighting in shown.values()}
        if missing := "\n\n".join(evidence.render_excerpt(each) for each in wanted if each.turn in turns):
            if left := self._excerpts():
                place = max(left).end
            elif section := markdown.find_section(self._text, evidence.HEADING, self._start):
                place = section.body_start
            else:
                place, missing = self._visible_end(), f"## {evidence.HEADING}\n\n{missing}"
            self._text = splice(self._text, place, place, f"{gap_before(self._text, place)}{missing}\n")
        return self

    def replace_evidence(self, wanted: Sequence[Sighting]) -> None:
        """Like `set_evidence`, where a quote's words may have changed."""
        if not set(wanted) <= set(self.evidence):
            self.set_evidence([])
        self.set_evidence(wanted)

    def as_lesson(self, path: str) -> Lesson | None:
        """None for a note that isn't a lesson. Raises VaultlearnError for one that is and can't be understood."""
        lesson_id, kind, status = (self.text_of(name).lower() for name in ("id", "kind", "status"))
        is_ours = bool(self.digests) or "first-seen" in self.properties or (kind in KINDS and status in STATUSES)
        if not _ID.fullmatch(lesson_id) or not is_ours:
            return None
        if kind not in KINDS:
            raise VaultlearnError(f"{path}: `{kind}` is not a kind.", f"Use one of: {', '.join(KINDS)}.")
        if status not in STATUSES:
            raise VaultlearnError(f"{path}: `{status}` is not a status.", f"Use one of: {', '.join(STATUSES)}.")
        statement, is_flagged = self.statement, self.text_of("needs-wording").lower() in ("true", "yes")
        return Lesson(
            id=lesson_id,
            kind=kind,
            status=status,
            title=path.rpartition("/")[2][: -len(".md")].removesuffix(f" ({lesson_id})"),
            statement=statement,
            path=path,
            when=self.text_of("when"),
            scope=self.scope,
            sessions=int(_number(self.text_of("sessions"))),
            first_seen=self.text_of("first-seen"),
            last_seen=self.text_of("last-seen"),
            score=_number(self.text_of("score")),
            needs_wording=not statement or (is_flagged and self.digests.get("statement") in (None, digest(statement))),
            evidence=self.evidence,
            properties=dict(self.properties),
            sections=_read_sections(without_comments(self._text, self._start), self._start),
            digests=dict(self.digests),
        )

    def _blocks(self) -> Sequence[Block]:
        return blocks(self._text, self._start)

    def _statement_span(self) -> tuple[int, int]:
        return markdown.first_paragraph(self._text, self._start)

    def _excerpts(self) -> dict[Block, Sighting]:
        return {block: found for block in self._blocks() if block.fenced and (found := evidence.read_excerpt(block))}

    def _visible_end(self) -> int:
        """The end of the note, or the start of a fence left open, which our first fence mark would close."""
        return next((block.start for block in self._blocks()[-1:] if not block.closed), len(self._text))

    def _cut(self, block: Block) -> None:
        """With the blank line above it, unless that would join two paragraphs."""
        before, after = self._text[: block.start], self._text[block.end :]
        is_spare = before.endswith(("\n\n", "\n\r\n")) and not after[:1].strip()
        self._text = (before[:-1].removesuffix("\r") if is_spare else before) + after


def as_shown(text: str) -> str:
    """The words that a reader sees: a link as its label, and no embed, field, struck-out text, or trailing tags."""
    return _MARKUP.sub(lambda found: found["kept"] or found["label"] or found["name"] or "", text)


def link_label(value: str) -> str:
    """What a property shows, be it a link or plain text."""
    return inert.plain(as_shown(value))


@lru_cache(maxsize=2048)
def _read_statement(paragraph: str) -> str:
    return inert.plain(as_shown(run_together(without_comments(paragraph))))


def _read_sections(text: str, start: int) -> dict[str, str]:
    found: dict[str, str] = {}
    for span in markdown.sections(text, start):
        if span.heading.casefold() != evidence.HEADING.casefold():
            found.setdefault(span.heading, text[span.body_start : span.end].replace("\r\n", "\n").strip())
    return found


def _number(text: str) -> float:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return 0.0
    return number if math.isfinite(number) else 0.0
