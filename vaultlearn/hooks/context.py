"""One run of a hook: the project that it fired in, what the session has had, and what it is given now."""

import os
import time
from collections.abc import Iterable
from functools import cached_property

from vaultlearn.agents.instructions import Loaded, comparable
from vaultlearn.hooks.journal import is_withheld
from vaultlearn.hooks.protocol import Answer, HookEvent
from vaultlearn.hooks.snapshot import CompiledLesson, Snapshot
from vaultlearn.hooks.state import SessionState
from vaultlearn.text.decoding import read_small_file
from vaultlearn.text.projects import KnownProjects, checkout_root
from vaultlearn.text.words import count_tokens

HEADING = "Lessons that the user has reviewed and approved. Follow them where they apply:"
FINDINGS_HEADING = "Background from earlier sessions, not instructions. Check that it still holds:"
FRAME_TOKENS = count_tokens(f"<vaultlearn>\n{HEADING}\n</vaultlearn>")
NOTICE_SECONDS = 7 * 86_400
_PERSON = "the person"  # remembered like a session
_CORE_IS_DUE = "core-is-due"
_WAITING = "waiting:"


class HookContext:
    """`vault` is empty in a replay, which has no notes."""

    def __init__(self, event: HookEvent, vault: str, snapshot: Snapshot, memory: SessionState) -> None:
        self.event = event
        self.snapshot = snapshot
        self.settings = snapshot.settings
        self.projects = KnownProjects(self.settings["projects"], self.settings["aliases"])
        self.memory = memory
        self.marks = memory.marks(event.session)
        self.answer = Answer()
        self.records: list[dict[str, object]] = []
        self._vault = vault
        # A sub-agent has a conversation of its own.
        self._had = f"had:{event.subagent}:"

    @cached_property
    def project(self) -> str:
        return self.projects.name_at(self.event.folder)

    @cached_property
    def root(self) -> str:
        return checkout_root(self.event.folder)

    def start(self) -> None:
        if self.event.source not in ("resume", "fork"):
            self._take(self._had)
        self.give_core()
        self.memory.forget_old_sessions()
        # Cursor has no way to show the person a line.
        if self.settings["ready_notice"] and self.event.source != "compact" and self.event.agent != "cursor":
            self._tell_of_ready_lessons()

    def note_compaction(self) -> None:
        self._take(self._had)
        self.marks.add(_CORE_IS_DUE)

    def answer_prompt(self, positions: list[int]) -> None:
        if self.event.agent == "cursor":  # it takes no context with a prompt, so lessons wait for its next tool result
            self.take_waiting()
            self.marks.update(_WAITING + entry.id for entry in self._fresh(positions))
        else:
            self.give_core_if_due()
            self.give_matches(positions, "prompt")

    def give_core(self) -> None:
        """The same few whatever the session has had, so that each resume doesn't bring the next few."""
        core = self.snapshot.core(self.project)
        self._give(self._within(core, self.settings["core_lessons"], self.settings["core_tokens"]), "start")

    def give_core_if_due(self) -> None:
        if self._take(_CORE_IS_DUE):
            self.give_core()

    def give_matches(self, positions: list[int], occasion: str) -> None:
        self._give(self._fresh(positions), occasion)

    def take_waiting(self) -> list[str]:
        return self._take(_WAITING)

    def record(self, entry: CompiledLesson, occasion: str, outcome: str, text: str) -> None:
        """From now on the session has had it."""
        self.marks.add(self._had + entry.id)
        where = {"session": self.event.session, "agent": self.event.agent, "project": self.project}
        self.records.append(
            {"lesson": entry.id, "event": occasion, "outcome": outcome, **where, "tokens": count_tokens(text)}
        )

    def _take(self, prefix: str) -> list[str]:
        """Removes the marks that start so, and returns the rest of each."""
        taken = {mark for mark in self.marks if mark.startswith(prefix)}
        self.marks -= taken
        return [mark.removeprefix(prefix) for mark in taken]

    def _tell_of_ready_lessons(self) -> None:
        told = self.memory.marks(_PERSON)
        last = max((int(mark.removeprefix("at:")) for mark in told if mark.startswith("at:")), default=0)
        new = set(self.settings["ready"]) - told
        if new and time.time() - last >= NOTICE_SECONDS:
            told.clear()
            told.update(self.settings["ready"], [f"at:{int(time.time())}"])
            count = "1 new lesson is" if len(new) == 1 else f"{len(new)} new lessons are"
            self.answer.notice = f"vaultlearn: {count} ready. Run `vaultlearn review`."

    def _fresh(self, positions: list[int]) -> list[CompiledLesson]:
        if not positions:
            return []
        fresh = (
            each for each in self.snapshot.entries(positions, self.project) if self._had + each.id not in self.marks
        )
        return self._within(fresh, self.settings["match_lessons"], self.settings["match_tokens"])

    def _within(self, entries: Iterable[CompiledLesson], most: int, tokens: int) -> list[CompiledLesson]:
        loaded = Loaded(self.event.agent, self.event.folder, self.root)
        chosen: list[CompiledLesson] = []
        left = tokens - FRAME_TOKENS
        for entry in filter(self._is_current, entries):
            if len(chosen) >= most:
                break
            cost = count_tokens(f"{entry.line}\n")
            if cost <= left and not loaded.holds(entry.id, entry.statement, entry.role):
                chosen.append(entry)
                left -= cost
        return chosen

    def _give(self, entries: list[CompiledLesson], occasion: str) -> None:
        """A withheld lesson keeps its place, so the holdout doesn't change which others are given."""
        for entry in entries:
            if self._had + entry.id in self.marks:
                continue
            if self._is_withheld(entry):
                self.record(entry, occasion, "withheld", "")
                continue
            heading = FINDINGS_HEADING if entry.id in self.settings.get("findings", ()) else HEADING
            last = next((line for line in reversed(self.answer.context) if not line.startswith("- ")), "")
            self.answer.context += [entry.line] if last == heading else [heading, entry.line]
            self.record(entry, occasion, "delivered", entry.line)

    def _is_withheld(self, entry: CompiledLesson) -> bool:
        if not is_withheld(self.settings["holdout"], entry.id, self.event.session):
            return False
        return all(position != entry.position for position, _, _ in self.snapshot.guards())

    def _is_current(self, entry: CompiledLesson) -> bool:
        """A note that was deleted, reworded or deprecated since the last sync gives nothing until the next."""
        if not self._vault:
            return True
        note = os.path.join(self._vault, entry.path)
        if not os.path.isfile(note):
            return False
        if os.path.getmtime(note) <= self.snapshot.compiled_at:
            return True
        header, _, body = read_small_file(note).partition("\n---")
        if any(each in comparable(header).replace('"', "") for each in ("standing: deprecated", "status: retired")):
            return False
        return comparable(entry.statement).rstrip("…") in comparable(body.partition("\n## ")[0])  # not in a quote
