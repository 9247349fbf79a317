"""Tells from the shape of a whole session which prompts a program sent, and which ones a person took back."""

from collections.abc import Iterable
from itertools import pairwise

from vaultlearn.model.session import Event, Interruption, Reply, Turn
from vaultlearn.model.times import days_between

_MIN_TEMPLATE_WORDS = 8
_MIN_SHARED_WORDS = 0.6
_MIN_READING_SECONDS = 0.5
_MAX_RECORDS_BETWEEN = 30


def is_attended(events: Iterable[Event]) -> bool:
    """Whether a person was there, where the log doesn't say: someone stepped in, or the prompts were a conversation."""
    prompts: list[tuple[str, bool]] = []  # each with whether it came too soon after a reply for anyone to have read it
    replied_at = ""
    for event in events:
        if isinstance(event, Interruption) or (isinstance(event, Turn) and event.how in ("rejection", "answer")):
            return True
        if isinstance(event, Turn):
            seconds = days_between(replied_at, event.at) * 86_400 if replied_at else 0
            prompts.append((event.text, 0 < seconds < _MIN_READING_SECONDS))
        replied_at = event.at if isinstance(event, Reply) else ""
    if not prompts or prompts[0][0].startswith("You are "):  # programs open by giving the model a role
        return False
    scripted = sum(
        is_instant or (len(one.split()) >= _MIN_TEMPLATE_WORDS and _are_alike(one, other))
        for (one, _), (other, is_instant) in pairwise(prompts)
    )
    return len(prompts) - 1 > 2 * scripted


def _are_alike(one: str, other: str) -> bool:
    words, others = set(one[:2000].split()), set(other[:2000].split())
    return len(words & others) >= _MIN_SHARED_WORDS * max(len(words), len(others))


class RecordTree:
    """Records that name their parents. A rewind gives the retyped prompt the parent of the one that it replaces."""

    def __init__(self) -> None:
        self.parents: dict[str, str | None] = {}  # in the order of the log
        self._prompts: dict[str | None, tuple[str, str]] = {}  # by parent, the id and text of the latest
        self._seen: set[str] = set()  # every prompt
        self._replaced_by: dict[str, str] = {}

    def add_prompt(self, record: str, text: str) -> None:
        parent = self._fork_before(record) or self.parents[record]
        self._seen.add(record)
        earlier, earlier_text = self._prompts.get(parent, (record, ""))
        # Some writers give no prompt a parent, so at the root it takes more to show a rewind.
        if earlier != record and (parent or (_are_alike(text, earlier_text) and earlier in self.parents.values())):
            self._replaced_by[earlier] = record
        self._prompts[parent] = (record, text)

    def _fork_before(self, record: str) -> str | None:
        """Where its branch leaves an earlier prompt's, since a command may come between a rewind and the retyping."""
        ancestor = self.parents[record]
        for _ in range(_MAX_RECORDS_BETWEEN):
            if ancestor is None or ancestor in self._seen:
                break
            if ancestor in self._prompts:
                return ancestor
            ancestor = self.parents.get(ancestor)
        return None

    def is_detached(self, record: str) -> bool:
        """Whether it follows from none of the records seen, in a log whose records do name parents."""
        return self.parents[record] not in self.parents and any(self.parents.values())

    def abandoned(self, records: Iterable[str]) -> list[str]:
        """Those that are on a branch which was rewound, unless one went on afterwards, as in a second terminal."""
        places = {record: place for place, record in enumerate(self.parents)} if self._replaced_by else {}
        prompts = {record for record, _ in self._prompts.values()}
        gone: set[str] = set()
        for first, retyped in self._replaced_by.items():
            branch = {first}
            for record, parent in self.parents.items():
                if parent in branch:
                    branch.add(record)
            if all(places[record] < places[retyped] for record in branch & prompts):
                gone |= branch
        return sorted(gone.intersection(records))
