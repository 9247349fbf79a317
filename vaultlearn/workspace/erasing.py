"""Takes words out of notes that already exist: those of forgotten sessions, and secrets that were once missed."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from vaultlearn.ledger.database import scrub
from vaultlearn.ledger.evidence import KnownNotes, ProposalStore, SightingStore, WordingStore
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.ledger.signals import SignalStore
from vaultlearn.mining.phrasing import as_instruction, sentence, title_of
from vaultlearn.model.lesson import LIBRARY_STATUSES, NO_AGENT, SAID_KINDS, Lesson, Sighting, digest
from vaultlearn.text import inert
from vaultlearn.text.redact import PLACEHOLDER, redact
from vaultlearn.text.terminal import counted, one_line
from vaultlearn.text.words import content_words, replace_words
from vaultlearn.vault import git
from vaultlearn.vault.candidate import Candidate, own_lines, wording_digest
from vaultlearn.vault.draft import Draft
from vaultlearn.vault.files import is_under, safe_name
from vaultlearn.vault.frontmatter import read_properties
from vaultlearn.vault.note import STUB
from vaultlearn.workspace.apply import apply_plan
from vaultlearn.workspace.workspace import Workspace


class NoteEraser:
    """Drafts the notes without these sessions. `private_words` are the stems that only those sessions had."""

    def __init__(
        self, workspace: Workspace, draft: Draft, sessions: set[str], projects: Collection[str], private_words: set[str]
    ) -> None:
        self._as_promoted = WordingStore(workspace.ledger).as_promoted()
        self.touched: list[Lesson] = []
        self.deleted: list[str] = []
        self.edited: list[str] = []
        self.to_check: list[str] = []
        self._draft = draft
        self._sessions = sessions
        self._projects = {project.casefold() for project in projects}
        self._private_words = private_words

    def erase(self, filed: Mapping[str, Sequence[Sighting]]) -> None:
        draft, catalog = self._draft, self._draft.catalog
        for lesson in (*catalog.lessons.values(), *(copy for copies in catalog.duplicates.values() for copy in copies)):
            sightings = sorted([*filed.get(lesson.id, ()), *lesson.evidence], key=lambda sighting: sighting.at)
            if any(each.session in self._sessions for each in sightings) or self._names_a_project(lesson.scope):
                self.touched.append(lesson)
                self._erase_from(lesson, sightings)
        for file in catalog.files:
            is_session_note = is_under(file.path, f"{draft.folders.workshop}/sessions") and file.path.endswith(".md")
            if is_session_note and read_properties(draft.read(file.path) or "").get("session") in [*self._sessions]:
                draft.put(file.path, None)

    def _erase_from(self, lesson: Lesson, sightings: Sequence[Sighting]) -> None:
        draft, scope = self._draft, [project for project in lesson.scope if project.casefold() not in self._projects]
        # What an agent proposed for the project goes with it. What the person filed by hand is their own writing.
        left = [each for each in sightings if each.session not in self._sessions]
        left = [each for each in left if scope or each.agent != NO_AGENT or each.role == "person"]
        if not left and (sightings or not scope) and not self._is_the_persons(lesson, has_scope=bool(scope)):
            draft.remove_backlinks(lesson.path, lambda _: True)
            draft.delete(lesson)
            if draft.lessons.get(lesson.id) == lesson:
                del draft.lessons[lesson.id]
            self.deleted.append(lesson.path)
            return
        note = draft.note(lesson).set_evidence([each for each in lesson.evidence if each in left])
        if is_candidate := lesson.status not in LIBRARY_STATUSES:
            note.drop_our_sections()
        _drop_retellings(note, [each for each in sightings if each not in left])
        # Never below those that are left, or the repeat of an interrupted run would subtract twice.
        remaining, before = (len({each.session for each in found}) for found in (left, sightings))
        count = max(min(remaining, lesson.sessions), lesson.sessions - (before - remaining))
        note.set_properties({"sessions": count, "scope": scope or list(lesson.scope)})
        private = self._private_words - content_words(" ".join(each.quote for each in left))
        if not left:
            note.drop_values(lambda value: bool(private & content_words(value)))
        kept = self._reword(lesson, note, private, left) if left else draft.write(lesson.path, note.text)
        self.edited.append(kept.path)
        still_there = private & content_words(" ".join([kept.title, kept.statement, *kept.sections.values()]))
        if not (left and scope) or still_there or (kept.statement != lesson.statement and not is_candidate):
            self.to_check.append(kept.path)

    def _is_the_persons(self, lesson: Lesson, *, has_scope: bool) -> bool:
        """They wrote in it, or promoted it for a project that remains."""
        if lesson.properties.get(STUB):
            return False
        if lesson.status in LIBRARY_STATUSES:
            return has_scope or lesson.worded_by == "you" or not lesson.sessions or self._is_edited(lesson)
        return lesson.is_reworded or len(own_lines(self._draft.text(lesson))) > 1

    def _is_edited(self, lesson: Lesson) -> bool:
        """Since its promotion. If that wasn't here, it counts as edited unless git has a copy of it as it is."""
        if lesson.id in self._as_promoted:
            return wording_digest(self._draft.text(lesson)) != self._as_promoted[lesson.id]
        repository = git.find_repository(self._draft.root)
        return not (repository and repository.tracked([lesson.path]) and not repository.uncommitted([lesson.path]))

    def _reword(self, lesson: Lesson, note: Candidate, private: set[str], left: Sequence[Sighting]) -> Lesson:
        def is_private(words: str) -> bool:
            return bool(private & content_words(words)) or self._names_a_project(re.split(r"[\[\]|/]", words))

        note.drop_values(is_private)
        if lesson.status in LIBRARY_STATUSES:
            note.drop_items(is_private)
        statement = lesson.statement
        if is_private(statement) and lesson.worded_by != "you":
            said = [each.quote for each in left if each.role == "person" and lesson.kind in SAID_KINDS]
            # A sync words a candidate again, while agents go on reading a promoted statement.
            is_kept = lesson.status in LIBRARY_STATUSES or not said
            otherwise = replace_words(statement, private, PLACEHOLDER) if is_kept else sentence(one_line(said[-1]))
            statement = next(filter(None, map(as_instruction, said)), otherwise)
        return _rewrite(self._draft, lesson, note, statement, retitle=is_private(lesson.title))

    def _names_a_project(self, names: Sequence[str]) -> bool:
        return any(name.casefold() in self._projects for name in names)


def _drop_retellings(note: Candidate, erased: Sequence[Sighting]) -> None:
    """The lines of ours that quote or name those sessions, in sections that are no longer known to be ours."""
    marks = {f"`{each.session[:8]}`." for each in erased}
    quotes = [content_words(each.quote) for each in erased]

    def retells(line: str) -> bool:
        said = content_words(inert.plain(line).partition("“")[2])
        is_quoting = line.endswith("”") and any(each <= said for each in quotes if each)
        return is_quoting or line.startswith("- Quoted from [") or any(mark in line for mark in marks)

    for heading, content in note.sections.items():
        if any(map(retells, lines := content.splitlines())):
            note.set_section(heading, "\n".join(line for line in lines if not retells(line)).strip())


def redact_stored(workspace: Workspace, draft: Draft) -> None:
    """Applies today's redaction to the ledger and the candidates. Library notes change only by a verdict."""
    ledger, lessons = workspace.ledger, draft.catalog.lessons.values()
    changed = [each.id for each in lessons if each.status not in LIBRARY_STATUSES and redact_note(draft, each)]
    sessions, sightings, known = SessionStore(ledger), SightingStore(ledger), KnownNotes(ledger)
    with ledger.transaction():
        writes_before = ledger.db.total_changes
        for session in sessions.each():
            if (events := tuple(map(_redacted, session.events))) != session.events:
                sessions.save(replace(session, events=events), afresh=True)
        for lesson_id, filed in sightings.by_lesson().items():
            if (quotes := list(map(_redacted, filed))) != filed:
                sightings.replace(lesson_id, quotes)
        for lesson in known.all().values():
            clean = replace(_redacted(lesson), evidence=tuple(map(_redacted, lesson.evidence)))
            if clean != lesson and lesson.status not in LIBRARY_STATUSES:
                known.remember([clean])
        if has_changed := changed or ledger.db.total_changes != writes_before:
            known.remember(draft.lessons[lesson_id] for lesson_id in changed)
            ProposalStore(ledger).remove_about(changed)
            SignalStore(ledger).remove_all()
            ledger.clear_marks()
    if has_changed:
        apply_plan(workspace, draft.plan())
        workspace.erase_cache()
        scrub(ledger, workspace.data_folder)
        notes = counted(len(changed), "note")
        workspace.reporter.notice(f"Secrets that were missed before left the ledger and {notes}.")
    workspace.redaction_mark.touch()


_Stored = TypeVar("_Stored", bound=msgspec.Struct)
_TEXT_FIELDS = ("text", "subject", "detail", "output", "quote", "after", "statement", "title", "when")


def _redacted(stored: _Stored) -> _Stored:
    return replace(stored, **{name: redact(getattr(stored, name)) for name in _TEXT_FIELDS if hasattr(stored, name)})


def redact_note(draft: Draft, lesson: Lesson) -> bool:
    """Returns whether it held a secret."""
    quotes = tuple(map(_redacted, lesson.evidence))
    sections = "\n".join(lesson.sections.values())
    if _redacted(lesson) == lesson and quotes == lesson.evidence and redact(sections) == sections:
        return False
    note = draft.note(lesson).drop_our_sections().set_evidence([])
    note.body = redact(note.body)
    note.set_evidence(quotes).set_properties({"when": lesson.when or None})
    # A title may hold a secret without its label, or only its first letters.
    retitle = redact(lesson.title) != lesson.title or quotes != lesson.evidence
    _rewrite(draft, lesson, note, redact(lesson.statement), retitle=retitle)
    return True


def _rewrite(draft: Draft, lesson: Lesson, note: Candidate, statement: str, *, retitle: bool) -> Lesson:
    """A new statement brings a new title. One that was ours stays ours, so the next sync may word it better."""
    if statement != lesson.statement:
        note.set_statement(statement)
        note.digests |= {} if lesson.is_reworded else {"statement": digest(note.statement)}
    title = safe_name(title_of(statement)) if retitle or statement != lesson.statement else lesson.title
    if title == lesson.title:
        return draft.write(lesson.path, note.text)
    draft.remove_backlinks(lesson.path, lambda _: True)  # they show the old title
    return draft.relocate(lesson, (note.claim_title(title) if "title" in note.digests else note).text, name=title)
