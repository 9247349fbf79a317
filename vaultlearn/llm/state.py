"""Everything that the judge has read and concluded. It was paid for, so it is kept apart from the ledger."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from vaultlearn.config.files import replace_file
from vaultlearn.config.llm import JUDGEMENTS_FILE
from vaultlearn.errors import NewerFormatError, VaultlearnError
from vaultlearn.llm.prompts import TYPED_READINGS
from vaultlearn.llm.replies import Holds
from vaultlearn.llm.requests import Quote, Request
from vaultlearn.model.lesson import Kind

FORMAT = 1


class Judged(Struct, omit_defaults=True):
    """A lesson in the judge's words. Its id is its note's."""

    id: str
    kind: Kind
    statement: str
    title: str
    judge: str
    when: str = ""
    holds: Holds = "probably"
    quotes: list[Quote] = []
    against: list[Quote] = []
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


Action = Literal["edit", "merge", "contradict", "retire"]


class Suggestion(Struct, frozen=True, omit_defaults=True):
    """A change to the library, which is the person's to decide."""

    action: Action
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
    suggestions: list[Suggestion] = []
    allowance: int = 0  # tokens that the turns read so far have earned, and that haven't been used

    def mark_read(self, prompt_name: str, quotes: Iterable[Quote]) -> None:
        for quote in quotes:
            self.read.setdefault(quote.sighting.session, {}).setdefault(prompt_name, set()).add(quote.sighting.turn)

    def turns_read(self, session: str) -> set[str]:
        """Those that every prompt for typed turns is done with."""
        return set.intersection(*(self.read.get(session, {}).get(name, set()) for name in TYPED_READINGS))

    def heir(self, lesson_id: str) -> str:
        while lesson_id in self.lessons and self.lessons[lesson_id].merged_into:
            lesson_id = self.lessons[lesson_id].merged_into
        return lesson_id

    def erase(self, sessions: Collection[str]) -> None:
        """Removes their quotes, whatever rested on those alone, and every request that could repeat them."""

        def kept(quotes: Iterable[Quote]) -> list[Quote]:
            return [quote for quote in quotes if quote.sighting.session not in sessions]

        touched = {each.id for each in self.lessons.values() if kept(each.quotes) != each.quotes}
        for lesson in self.lessons.values():
            lesson.quotes, lesson.against = kept(lesson.quotes), kept(lesson.against)
        self.lessons = {each.id: each for each in self.lessons.values() if each.quotes}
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
        return msgspec.json.decode(saved, type=State)
    except FileNotFoundError:
        return State()
    except (msgspec.DecodeError, UnicodeError) as error:
        raise VaultlearnError(
            f"{path} is damaged: {error}.",
            "Restore it from a backup, or delete it: your notes stay, and the judge reads the logs again.",
        ) from None


def save_state(folder: Path, state: State) -> None:
    replace_file(folder / JUDGEMENTS_FILE, msgspec.json.encode(state, order="deterministic"), private=True)
