"""The lessons that a model may be shown and may operate on: the judge's own, and the vault's."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vaultlearn.llm.prompts import TYPED_KINDS, family_of
from vaultlearn.llm.state import Judged, State
from vaultlearn.model.lesson import OPEN_STATUSES, Kind, Lesson, Sighting
from vaultlearn.model.vectors import Embedder
from vaultlearn.text.words import content_words, overlap

SAME_EVIDENCE = 2 / 3
SAME_WORDS = 0.3


class Known(NamedTuple):
    id: str
    kind: Kind
    statement: str
    status: str  # empty for a lesson that the judge may still change


@dataclass(frozen=True)
class Shelf:
    state: State
    notes: Mapping[str, Lesson]
    filed: Mapping[str, Sequence[Sighting]]
    decided: Collection[str]  # notes that the person has worded or given a verdict on
    embedder: Embedder
    untrusted_in: Callable[[str], Sequence[str]]  # a session's tool output, and its turns that may hold a paste

    def own(self, lesson_id: str) -> Judged | None:
        """The judge's lesson, for as long as the person has left it alone."""
        return None if lesson_id in self.decided else self.state.lessons.get(lesson_id)

    def known(self, kinds: Collection[Kind]) -> list[Known]:
        """Leaves out the local candidates drawn from typed turns, since the judge reads those turns itself."""
        own = [each for each in self.state.lessons.values() if self.own(each.id) and not each.withdrawn]
        notes = [
            note
            for note in self.notes.values()
            if (note.id in self.decided and note.status != "merged")
            or (note.id not in self.state.lessons and note.kind not in TYPED_KINDS and note.status in OPEN_STATUSES)
        ]
        known = [Known(each.id, each.kind, each.statement, "") for each in own]
        known += [Known(note.id, note.kind, note.statement, note.status) for note in notes]
        return [each for each in known if each.kind in kinds]

    def nearest(self, known: Sequence[Known], texts: Sequence[str], limit: int) -> list[Known]:
        if len(known) <= limit:
            return list(known)
        likeness = self.embedder.embed([each.statement for each in known]) @ self.embedder.embed(texts).T
        return [known[row] for row in sorted((-likeness.max(axis=1)).argsort(kind="stable")[:limit])]

    def kind_of(self, lesson_id: str) -> Kind | None:
        lesson = self.notes.get(lesson_id) or self.state.lessons.get(lesson_id)
        return lesson.kind if lesson else None

    def sightings(self, lesson_id: str) -> Sequence[Sighting]:
        own = self.own(lesson_id)
        return [quote.sighting for quote in own.quotes] if own else self.filed.get(lesson_id, ())

    def note_for(self, lesson: Judged) -> Lesson | None:
        """The note that already says this on the same evidence. A lesson is one note for life."""
        turns = {quote.sighting.turn for quote in lesson.quotes}
        said = content_words(f"{lesson.title} {lesson.statement}")

        def shared(note: Lesson) -> int:
            filed = {sighting.turn for sighting in self.filed.get(note.id, ())}
            return len(filed & turns) if len(filed & turns) >= SAME_EVIDENCE * len(filed) else 0

        alike = [
            note
            for note in self.notes.values()
            if note.kind in family_of(lesson.kind)
            and (note.kind == "decision") == (lesson.kind == "decision")
            and (note.id in self.decided or (note.status in OPEN_STATUSES and note.id not in self.state.lessons))
            and shared(note)
            and overlap(said, content_words(f"{note.title} {note.statement}")) >= SAME_WORDS
        ]
        return max(alike, key=lambda note: (note.id in self.decided, shared(note)), default=None)
