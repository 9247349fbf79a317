"""What the judge has read and concluded. It was paid for, so it is kept apart from the ledger."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from vaultlearn.config.atomic import replace_file
from vaultlearn.config.settings import JUDGEMENTS_FILE
from vaultlearn.errors import NewerFormatError, VaultlearnError
from vaultlearn.judge.replies import Holds
from vaultlearn.judge.requests import FORMER_PROMPTS, TOOL_KINDS, TYPED_KINDS, Quote, Request, family_of
from vaultlearn.mining.clauses import is_chore_request, is_standing_order
from vaultlearn.model.lesson import OPEN_STATUSES, Kind, Lesson, Sighting
from vaultlearn.search.embedder import Embedder
from vaultlearn.text.redact import redact
from vaultlearn.text.words import content_words, overlap

FORMAT = 2
_PROSE_FIELDS = ("quote", "after", "statement", "title", "when", "was", "text", "context", "line", "withdrawn")


class Judged(Struct, omit_defaults=True):
    """A lesson in the judge's words. Its id is its note's."""

    id: str
    kind: Kind
    statement: str
    title: str
    judge: str
    when: str = ""
    holds: Holds = "probably"
    outright: bool = False  # the person said that it holds from now on
    chore: bool = False
    topics: list[str] = []
    details: dict[str, list[str]] = {}  # the further fields of a decision or a discovery
    quotes: list[Quote] = []
    relied: list[Quote] = []
    against: list[Quote] = []
    rivals: list[str] = []  # lessons that say the opposite
    borrowed: set[str] = set()  # stems that its wording took from text that the person didn't type
    withdrawn: str = ""  # why it left the list
    merged_into: str = ""
    tidied: bool = False
    generalised: bool = False  # the principles pass has had it


class Principle(Struct, omit_defaults=True):
    id: str
    statement: str
    title: str
    judge: str
    built_from: list[str]
    held_out: list[str]  # lessons that its drafter never saw; empty once it has been tested on them
    explains: list[str] = []


ChangeKind = Literal["edit", "merge", "contradict", "retire"]


class SuggestedChange(Struct, frozen=True, omit_defaults=True):
    """A change to the library, which is the person's to decide."""

    action: ChangeKind
    lesson: str
    was: str  # its statement at the time
    statement: str = ""
    other: str = ""
    quotes: Sequence[Quote] = ()


class State(Struct):
    format: int = FORMAT
    read: dict[str, dict[str, set[str]]] = {}  # session -> prompt -> the events that need no second reading
    finished: dict[str, str] = {}  # session -> the revision at which nothing in it was left to read
    unjudged: set[str] = set()  # events that were given up on
    requests: list[Request] = []  # unanswered
    lessons: dict[str, Judged] = {}
    agreed: dict[str, list[Quote]] = {}  # further evidence for notes that the judge didn't word
    principles: dict[str, Principle] = {}
    suggestions: list[SuggestedChange] = []
    allowance: int = 0  # tokens that the turns read so far have earned, and that haven't been used
    references_due: bool = False  # sessions were read since the last search for references to discoveries

    def mark_read(self, prompt_name: str, quotes: Iterable[Quote]) -> None:
        for quote in quotes:
            self.read.setdefault(quote.sighting.session, {}).setdefault(prompt_name, set()).add(quote.sighting.turn)

    def turns_read(self, session: str) -> set[str]:
        read = self.read.get(session, {})
        formerly = (read.get(name, set()) for name, add in FORMER_PROMPTS.items() if add.kind in TYPED_KINDS)
        return read.get("turns", set()) | set.intersection(*formerly)

    def events_judged(self) -> set[str]:
        """The turns and replies on which the judge has had its say. A reply left out of the sample counts too."""
        turns = (self.turns_read(session) for session in self.read)
        replies = (read.get("diagnoses", ()) for read in self.read.values())
        waiting = {quote.sighting.turn for request in self.requests for quote in request.quotes}
        return set().union(*turns, *replies) - waiting - self.unjudged

    def exchange(self, request: Request, successors: Sequence[Request]) -> None:
        self.requests.remove(request)
        self.requests += successors

    def heir(self, lesson_id: str) -> str:
        while lesson_id in self.lessons and self.lessons[lesson_id].merged_into:
            lesson_id = self.lessons[lesson_id].merged_into
        return lesson_id

    def erase(self, sessions: Collection[str]) -> None:
        """Removes their quotes, and every wording and request that could repeat them."""

        def kept(quotes: Iterable[Quote]) -> list[Quote]:
            return [quote for quote in quotes if quote.sighting.session not in sessions]

        touched = {each.id for each in self.lessons.values() if kept(each.quotes) != each.quotes}
        touched |= {each for each in self.lessons if self.heir(each) in touched}
        for lesson in self.lessons.values():
            lesson.relied, lesson.against = kept(lesson.relied), kept(lesson.against)
        # What else a lesson rested on is read again, so that it is worded without them.
        for sighting in (quote.sighting for each in touched for quote in self.lessons.pop(each).quotes):
            self.finished.pop(sighting.session, None)
            for done in self.read.get(sighting.session, {}).values():
                done.discard(sighting.turn)
        self.agreed = {lesson_id: kept(quotes) for lesson_id, quotes in self.agreed.items() if kept(quotes)}
        self.principles = {key: each for key, each in self.principles.items() if touched.isdisjoint(each.built_from)}
        self.suggestions = [each for each in self.suggestions if len(kept(each.quotes)) == len(each.quotes)]
        self.requests = [each for each in self.requests if not each.lessons and kept(each.quotes) == each.quotes]
        for session in sessions:
            self.read.pop(session, None)
            self.finished.pop(session, None)


class _Header(Struct):
    format: int


def load_state(folder: Path) -> State:
    path = folder / JUDGEMENTS_FILE
    try:
        saved = path.read_bytes()
        if (found := msgspec.json.decode(saved, type=_Header).format) > FORMAT:
            raise NewerFormatError(str(path), found, FORMAT)
        return msgspec.json.decode(saved, type=State) if found == FORMAT else _from_format_1(saved)
    except FileNotFoundError:
        return State()
    except (msgspec.DecodeError, UnicodeError) as error:
        raise VaultlearnError(
            f"{path} is damaged: {error}.",
            "Restore it from a backup, or delete it: your notes stay, and the judge reads the logs again.",
        ) from None


def _from_format_1(saved: bytes) -> State:
    """Its turns stay read, its sessions are opened again for their diagnoses, and today's rules redact its text."""

    def redacted(part: dict[str, object]) -> dict[str, object]:
        prose = {name: text for name, text in part.items() if name in _PROSE_FIELDS and isinstance(text, str)}
        return part | {name: redact(text) for name, text in prose.items()}

    state = msgspec.convert(json.loads(saved, object_hook=redacted), State)
    for lesson in state.lessons.values():
        lesson.outright = any(quote.plain and is_standing_order(quote.sighting.quote) for quote in lesson.quotes)
        lesson.chore = lesson.kind == "routine" and is_chore_request(lesson.statement)
    for read in state.read.values():
        read["commands"] = read.get("failures", set()) | read.get("successes", set())
    state.format, state.finished = FORMAT, {}
    return state


def save_state(folder: Path, state: State) -> None:
    replace_file(folder / JUDGEMENTS_FILE, msgspec.json.encode(state, order="deterministic"), private=True)


SAME_EVIDENCE = 2 / 3
SAME_WORDS = 0.3


class Known(NamedTuple):
    id: str
    kind: Kind
    statement: str
    status: str  # empty for a lesson that the judge may still change


@dataclass(frozen=True)
class JudgeContext:
    state: State
    notes: Mapping[str, Lesson]
    filed: Mapping[str, Sequence[Sighting]]
    decided: Collection[str]  # notes that the person has worded or given a verdict on
    embedder: Embedder
    untrusted_in: Callable[[str], Sequence[str]]  # a session's tool output, and its turns that may hold a paste

    def own(self, lesson_id: str) -> Judged | None:
        """The judge's lesson, for as long as the person has left it alone."""
        return None if lesson_id in self.decided else self.state.lessons.get(lesson_id)

    def collecting(self, lesson_id: str) -> Judged | None:
        """The lesson whose evidence the judge keeps. A discovery can be overturned whatever the person did with it."""
        lesson = self.state.lessons.get(lesson_id)
        return lesson if lesson and lesson.kind == "discovery" else self.own(lesson_id)

    def known(self, kinds: Collection[Kind]) -> list[Known]:
        """Leaves out the local candidates drawn from turns and replies, since the judge reads those itself."""
        own = [each for each in self.state.lessons.values() if self.own(each.id) and not each.withdrawn]
        notes = [
            note
            for note in self.notes.values()
            if (note.id in self.decided and note.status != "merged")
            or (note.id not in self.state.lessons and note.kind in TOOL_KINDS and note.status in OPEN_STATUSES)
        ]
        known = [Known(each.id, each.kind, each.statement, "") for each in own]
        known += [Known(note.id, note.kind, note.statement, note.status) for note in notes]
        return [each for each in known if each.kind in kinds]

    def nearest(self, known: Sequence[Known], texts: Sequence[str], limit: int) -> list[Known]:
        if len(known) <= limit:
            return list(known)
        cosines = self.embedder.embed([each.statement for each in known]) @ self.embedder.embed(texts).T
        return [known[row] for row in sorted((-cosines.max(axis=1)).argsort(kind="stable")[:limit])]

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
            and (note.kind == lesson.kind or not {note.kind, lesson.kind} & {"decision", "discovery"})
            and (note.id in self.decided or (note.status in OPEN_STATUSES and note.id not in self.state.lessons))
            and shared(note)
            and overlap(said, content_words(f"{note.title} {note.statement}")) >= SAME_WORDS
        ]
        return max(alike, key=lambda note: (note.id in self.decided, shared(note)), default=None)


def principle_sources(context: JudgeContext) -> list[Known]:
    """The rules that stand, and that are surely the person's."""
    return [
        each
        for each in context.known(("correction", "preference"))
        if each.status not in ("rejected", "retired")
        and not ((own := context.own(each.id)) and is_borrowed(own.borrowed))
    ]


def is_borrowed(borrowed: Collection[str]) -> bool:
    """One word is chance: the agent's prose and the tools' output are about the same things as the person's words."""
    return word_count(borrowed) >= 2


def word_count(stems: Iterable[str]) -> float:
    """In a script without spaces each character is a stem, and about half a word."""
    return sum(0.5 if len(each) == 1 and not each.isascii() else 1 for each in stems)
