"""Tells from the shape of a whole session which prompts a program wrote, and which ones a person took back."""

import glob
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from vaultlearn.agents.registry import AGENTS
from vaultlearn.model.session import Event, Interruption, Reply, Turn
from vaultlearn.model.times import days_between
from vaultlearn.sessions.logfile import Fields, text_beside
from vaultlearn.text.projects import is_local

_MIN_TEMPLATE_WORDS = 8
_MIN_SHARED_WORDS = 0.6
_MIN_READING_SECONDS = 0.5
_MAX_RECORDS_BETWEEN = 30
_MIN_TEMPLATE_CHARS = 20
_FRONT_MATTER = re.compile(r"(?s)\A---\n.*?\n---")
_PLACEHOLDER = re.compile(r"\$(?:[A-Z][A-Z_]+|@|\d+|\{[@\d][^}]*\})|!`[^`]*`")  # an argument, or a command's output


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


def without_templates(events: Iterable[Event], agent: str, folder: str) -> Iterator[Event]:
    """Some agents log a custom command as its template with the arguments filled in. Only those are the person's."""
    templates = [each for each in _templates(agent, folder) if len(_PLACEHOLDER.sub("", each)) >= _MIN_TEMPLATE_CHARS]
    for event in events:
        if not (templates and isinstance(event, Turn)):
            yield event
            continue
        found = (_arguments(event.text, each) for each in templates)
        if (arguments := next((each for each in found if each is not None), None)) is None:
            yield event
        elif arguments:
            yield replace(event, text=arguments, how="command")


def _arguments(prompt: str, template: str) -> str | None:
    """None if the prompt is not this template. Nothing, if a command's output may be among them."""
    first, *later = parts = _PLACEHOLDER.split(template)
    if prompt == "".join(parts).strip():
        return ""
    arguments, rest = [], prompt.removeprefix(first)
    for part in filter(None, later):
        argument, found, rest = rest.partition(part)
        if not found:
            return None
        arguments.append(argument)
    if not prompt.startswith(first) or (parts[-1] and rest[:1].strip()):  # arguments with no place follow a space
        return None
    return "" if "!`" in template else " ".join([*arguments, rest]).strip()


def _templates(agent: str, folder: str) -> Iterator[str]:
    """The person's own and the project's, as they are now."""
    for pattern in AGENTS[agent].commands if agent in AGENTS else ():
        start, _, rest = pattern.partition("/")
        root = (folder if is_local(folder) else "") if start == "{project}" else AGENTS[agent].path((start,))
        for name in glob.iglob(rest, root_dir=root) if root else ():
            text = text_beside(Path(root, name))
            listed = (Fields(each).text("template") for each in Fields(text).part("command").values())
            yield from map(str.strip, listed if name.endswith(".json") else [_FRONT_MATTER.sub("", text)])


class RecordTree:
    """Records that name their parents. A rewind gives the retyped prompt the parent of the one that it replaces."""

    def __init__(self) -> None:
        self.parents: dict[str, str | None] = {}  # in the order of the log
        self._prompts: dict[str | None, tuple[str, str]] = {}  # by parent, the id and text of the latest
        self.commands: set[str] = set()  # the records of those that the person ran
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
        """The parent of an earlier prompt, if the person went back there and ran a command before they retyped."""
        for _ in range(_MAX_RECORDS_BETWEEN):
            parent = self.parents.get(record)
            if record in self.commands and parent in self._prompts:
                return parent
            if parent is None or parent in self._seen:
                break
            record = parent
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
