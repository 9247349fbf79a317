"""Writes a candidate's note, and keeps each part of it current until the person edits that part."""

import re
from collections.abc import Callable, Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from vaultlearn.model.lesson import Finding, Item, Lesson, PropertyValue, Section, Sighting, digest
from vaultlearn.text import inert
from vaultlearn.text.words import content_words, word_set
from vaultlearn.vault import evidence
from vaultlearn.vault.backlinks import LINK_ITEM, RELATED, without_targets
from vaultlearn.vault.files import safe_name
from vaultlearn.vault.note import LINKS_HEADING, PROJECTS, REASONS_HEADING, STUB, TOPICS, Changes, Note, link_label
from vaultlearn.vault.pages import TAG

LinkTo = Callable[[str], str]  # a lesson id or a path -> a link, or "" if there is no such note
STUB_QUOTES = 3
_SECTION_MARK = "§"
_WITHOUT_DIGESTS = word_set(f"id kind status sessions first-seen last-seen score needs-wording tags {PROJECTS}")
_NOT_FROM_FINDINGS = ("status", "scope", "statement", "words", "title", TOPICS, "links")


class Tally(Struct, frozen=True):
    """What all of a lesson's sightings add up to."""

    scope: tuple[str, ...]
    sessions: int
    first_seen: str
    last_seen: str
    sample: tuple[Sighting, ...]


class Candidate(Note):
    """Its `write` methods leave alone any part whose digest shows that the person has edited it."""

    @classmethod
    def new(cls, finding: Finding, tally: Tally, link_to: LinkTo) -> Self:
        note = cls("---\n---\n\n").set_properties({"id": finding.id, "kind": finding.kind}).set_status("seen")
        # The quotes go in last: they are most of the note, and each change goes through all of it.
        note.write_tally(replace(tally, sample=())).write_finding(finding, link_to)
        return note.claim_title(safe_name(finding.title)).set_evidence(tally.sample)

    def claim_title(self, title: str) -> Self:
        """Records that we chose it."""
        self.digests["title"] = _title_digest(title)
        return self

    def write_tally(self, tally: Tally, *, overrule: bool = False) -> Self:
        """With `overrule`, the scope is set whoever wrote it."""
        scope = {"scope": list(tally.scope) or None}
        if not overrule or "scope" in self.digests:  # one that is still ours stays ours
            self._write_properties(scope)
        if overrule and self.scope != tally.scope:
            self.set_properties(scope)
        days = {"first-seen": tally.first_seen or None, "last-seen": tally.last_seen or None}
        self.set_properties({"sessions": tally.sessions, **days})
        return self.set_evidence(tally.sample)

    def write_finding(self, finding: Finding, link_to: LinkTo) -> Self:
        reasons = Section(REASONS_HEADING, tuple(map(Item, finding.reasons)))
        if not finding.statement:
            return self.write_section(REASONS_HEADING, _render_section(reasons, link_to))
        dropped = {name: None for name in self.digests if name not in _NOT_FROM_FINDINGS and name[0] != _SECTION_MARK}
        self._write_properties({**dropped, **finding.properties, "when": finding.when or None})
        self.set_properties({"score": round(finding.score, 2)})
        if (statement := self.statement) and digest(statement) != self.digests.get("statement"):
            self.set_properties({"needs-wording": None})
        elif not self.is_annotated:
            self.digests["statement"] = digest(self.set_statement(finding.statement).statement)
            self.digests["words"] = word_digests(f"{finding.statement} {finding.title}") or "0"
            self.set_properties({"needs-wording": finding.needs_wording or None})
        sections = (*finding.sections, reasons)
        new = {inert.prose(each.heading): _render_section(each, link_to) for each in sections if each.items}
        unwanted = self.digests.keys() - map(_part_name, new) - {"links"}
        for heading in (*new, *(heading for heading in self.sections if _part_name(heading) in unwanted)):
            self.write_section(heading, new.get(heading, ""))
        return self

    def write_topics(self, topics: Sequence[str]) -> Self:
        """As plain names, which the next step makes links of. A note also gets its tag here, the first time."""
        if TOPICS not in self.digests:
            self.properties.setdefault("tags", [f"{TAG}/{self.text_of('kind').lower()}"])
        if _digest_of(self._topics()) == self.digests.setdefault(TOPICS, _NOTHING) and self._topics() != list(topics):
            self.set_properties({TOPICS: list(topics) or None})
            self.digests[TOPICS] = _digest_of(list(topics))
        return self

    def write_section(self, heading: str, content: str) -> Self:
        """It stays ours, and "" removes it."""
        name = _part_name(heading)
        heading, current = next((each for each in self.sections.items() if _part_name(each[0]) == name), (heading, ""))
        if self._is_as_written(heading, current):
            self._note_written(name, without_targets(content))
            if content != current:
                self.set_section(heading, content)
        return self

    def our_sections(self) -> dict[str, str]:
        """Those that the person has neither written nor changed."""
        return {heading: content for heading, content in self.sections.items() if self._is_as_written(heading, content)}

    def has_only_our_properties(self) -> bool:
        stated = {name: value for name, value in self.properties.items() if name not in _WITHOUT_DIGESTS}
        stated[TOPICS] = self._topics()
        is_tagged = self.properties.get("tags", []) in ([], [f"{TAG}/{self.text_of('kind')}"])
        return is_tagged and all(
            _digest_of(value) == self.digests.get(name, _NOTHING) for name, value in stated.items()
        )

    def drop_our_sections(self) -> Self:
        """The next finding writes them afresh."""
        for heading in self.our_sections():
            self.write_section(heading, "")
        return self

    def drop_links(self) -> Self:
        """For a rejected or merged note, which would otherwise keep pages alive and clutter the graph."""
        return self.write_section(LINKS_HEADING, "").set_properties({PROJECTS: None, TOPICS: self._topics() or None})

    def _topics(self) -> list[str]:
        topics = self.properties.get(TOPICS, [])
        return [link_label(value) for value in (topics if isinstance(topics, list) else [str(topics)])]

    def _write_properties(self, wanted: Changes) -> None:
        for name, value in wanted.items():
            if _digest_of(self.properties.get(name)) == self.digests.get(name, _NOTHING):
                self._note_written(name, self.set_properties({name: value}).properties.get(name))

    def _is_as_written(self, heading: str, content: str) -> bool:
        """An editor changes the links in a section when a note is renamed, and that is no edit of the person's."""
        return self.digests.get(_part_name(heading), _NOTHING) in map(_digest_of, (without_targets(content), content))

    def _note_written(self, name: str, value: PropertyValue | None) -> None:
        self.digests[name] = _digest_of(value)
        if self.digests[name] == _NOTHING:
            del self.digests[name]


def stub_note(lesson: Lesson) -> str:
    """Stands in for a deleted candidate, with enough of it to know the same lesson in other words."""
    note = Note().set_properties({"id": lesson.id, "kind": lesson.kind}).set_status("rejected")
    note.set_properties({STUB: True, "scope": list(lesson.scope), "sessions": lesson.sessions})
    note.set_statement(lesson.statement)
    note.body += (
        "\nYou deleted this candidate, and this stub keeps it from coming back. Restore the note to undo that.\n"
    )
    return note.set_evidence(evidence.sample(lesson.evidence, STUB_QUOTES)).text


def own_lines(text: str) -> list[str]:
    """The lines of a note that the person may have written: all but the quotes and what is as we wrote it."""
    note = Candidate(text).drop_our_sections().set_evidence([])
    if note.digests.get("statement") == digest(note.statement):
        note.set_statement("")
    return [line for line in map(str.strip, note.body.splitlines()) if line and line != f"## {evidence.HEADING}"]


def wording_digest(text: str) -> str:
    """Of a library note's prose. A verdict changes only its properties, quotes and links."""
    prose = (line for line in own_lines(text) if line != f"## {RELATED}" and not LINK_ITEM.fullmatch(line))
    return digest("\n".join(prose))


def is_as_written(lesson: Lesson, text: str) -> bool:
    """Whether its status, name, properties and body are all ours."""
    note, is_ours = Candidate(text), lesson.digests.get("status") == lesson.status and has_our_title(lesson)
    return is_ours and note.has_only_our_properties() and not (note.is_annotated or own_lines(text))


def word_digests(text: str) -> str:
    """Four characters for each word, by which a promotion knows the words that a rewording took out."""
    return "".join(sorted({digest(word)[:4] for word in content_words(text)}))


def has_our_title(lesson: Lesson) -> bool:
    """Of a note that doesn't record it, a title is taken for ours if it was drawn from the note's words."""
    if "title" in lesson.digests or "statement" not in lesson.digests:
        return lesson.digests.get("title") == _title_digest(lesson.title)
    return title_fits(lesson.title, " ".join([lesson.statement, *(each.quote for each in lesson.evidence)]))


def title_fits(title: str, text: str) -> bool:
    stems = content_words(re.sub(r" \d+$", "", title))
    return 2 * len(stems & content_words(text)) >= len(stems)


def _title_digest(title: str) -> str:
    return digest(re.sub(r"( \d+)+$", "", title))[:4]  # a number is added where the name was taken


def _render_section(section: Section, link_to: LinkTo) -> str:
    if section.style == "code":
        lines = [item.text for item in section.items]
        label = lines.pop(0) if lines[0].startswith("#!") else f"# {section.heading.lower()}"
        return inert.fence(label, "\n".join(lines))
    lines = [f"{inert.prose(item.text)} {link_to(item.note) if item.note else ''}".strip() for item in section.items]
    if section.style == "steps":
        return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))
    return "\n\n".join(lines) if section.style == "prose" else "\n".join(f"- {line}" for line in lines)


def _part_name(heading: str) -> str:
    if heading.casefold() == LINKS_HEADING.casefold():
        return "links"
    return _SECTION_MARK + digest(inert.plain(heading).casefold())[:3]


def _digest_of(value: PropertyValue | None) -> str:
    """Of the parsed value, since an editor may lay the same value out again."""
    return digest(",".join(value) if isinstance(value, list) else "" if value is None else str(value))[:4]


_NOTHING = _digest_of(None)
