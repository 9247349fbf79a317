"""Puts the hooks into an agent's settings, and takes them out again."""

import hashlib
import json
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from vaultlearn import paths
from vaultlearn.agents.registry import AGENTS, HOOKS
from vaultlearn.delivery import hook_entries
from vaultlearn.delivery.guards import propose_guard
from vaultlearn.delivery.hook_entries import Insertion
from vaultlearn.delivery.jsonc import parse
from vaultlearn.delivery.snapshot import role_of, write_snapshot
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.journals import append_record, read_records
from vaultlearn.model.lesson import FileChange, Lesson, Plan
from vaultlearn.text.decoding import read_within
from vaultlearn.workspace.apply import apply_elsewhere
from vaultlearn.workspace.lessons import read_catalog
from vaultlearn.workspace.workspace import Workspace

MAX_SETTINGS_BYTES = 4 << 20
_OCCASIONS = {
    "core": "at the start of a session or when it applies",
    "match": "when it applies",
    "request": "when you ask for that step",
}


class _Receipt(msgspec.Struct, frozen=True):
    """How to undo an install to the byte. It holds no copy of the settings, which may have keys in them."""

    agent: str
    path: str
    digest: str = ""  # of the file as we left it
    spans: list[Insertion] = []
    made: list[str] = []  # the file and folders that were not there, innermost first


class HookFile:
    """An agent's settings, or the place of our plugin for it, as it is now."""

    def __init__(self, agent: str, path: Path) -> None:
        self.agent = agent
        self.path = path
        self._receipt = _receipts().get(str(path)) or _Receipt(agent, str(path))
        self._content = read_within(path, MAX_SETTINGS_BYTES)
        with _explained(path):
            self._text = (self._content or b"").decode()
            self.command = hook_entries.installed_command(agent, self._text) if self._text.strip() else []

    @property
    def has_hooks(self) -> bool:
        """Claude Code's plugin, from whichever marketplace, brings its own and leaves no command here."""
        plugins = parse(self._text).child("enabledPlugins") if self.agent == "claude" else None
        enabled = [each.key for each in plugins.children if each.value] if plugins else []
        return bool(self.command) or any(name.startswith("vaultlearn@") for name in enabled)

    def is_outdated(self, workspace: Workspace) -> bool:
        return bool(self.command) and hook_entries.is_outdated(self.agent, self._text, self._events(workspace))

    def serves(self, vault: Path) -> bool:
        named = self.command[self.command.index("--vault") + 1 :][:1] if "--vault" in self.command else []
        return all(Path(path).resolve() == vault.resolve() for path in named)

    def add_hooks(self, workspace: Workspace, command: list[str], *, dry_run: bool = False) -> FileChange:
        with _explained(self.path):
            text, spans = self._with_hooks(command, self._events(workspace))
        change = FileChange(str(self.path), self._content, text.encode())
        if not dry_run and change.after != change.before:
            missing = [str(each) for each in (self.path, *self.path.parents) if not os.path.lexists(each)]
            _save(_Receipt(self.agent, change.path, _digest(text), spans, missing or self._receipt.made))
            apply_elsewhere(self.path.parent, Plan((change,)))
        return change

    def remove_hooks(self, *, dry_run: bool = False) -> FileChange:
        text = self._without_hooks()
        change = FileChange(str(self.path), self._content, None if text is None else text.encode())
        if not dry_run and change.after != change.before:
            apply_elsewhere(self.path.parent, Plan((change,)))
            for folder in self._receipt.made[1:]:
                with suppress(OSError):  # the agent has put files of its own there
                    os.rmdir(folder)
            _save(_Receipt(self.agent, str(self.path)))
        return change

    def _events(self, workspace: Workspace) -> list[str]:
        """Cursor's hook before a call is a gate that can fail shut, so only a guard is worth putting there."""
        is_left_out = self.agent == "cursor" and not workspace.user.delivery.guards
        return [event for event, moment in HOOKS[self.agent].events.items() if not (is_left_out and moment == "call")]

    def _with_hooks(self, command: list[str], events: list[str]) -> tuple[str, list[Insertion]]:
        if HOOKS[self.agent].is_plugin:
            if self._text and not self.command:
                raise VaultlearnError(f"{self.path} was not written by vaultlearn.", "Rename it, then try again.")
            return hook_entries.plugin_source(self.agent, command), []
        if self.command and hook_entries.has_hooks(self.agent, self._text, command, events):
            return self._text, []
        if (own := self._without_hooks() or "").strip():
            return hook_entries.add_hooks(self.agent, own, command, events)
        whole, _ = hook_entries.add_hooks(self.agent, "{}\n", command, events)
        return own + whole, [(len(own), len(whole))]

    def _without_hooks(self) -> str | None:
        text = self._text
        if not self.command:
            return None if self._content is None else text
        if HOOKS[self.agent].is_plugin:
            return None
        if self._receipt.digest == _digest(text):
            for offset, length in reversed(self._receipt.spans):
                text = text[:offset] + text[offset + length :]
        else:
            text = hook_entries.remove_hooks(text)
        is_bare = not text.strip() or parse(text).value in ({}, {"version": 1})
        return None if is_bare and self._receipt.made else text


def settings_file(agent: str, project: Path | None = None) -> Path:
    return project / HOOKS[agent].project_file if project else Path(AGENTS[agent].folder(), HOOKS[agent].own_file)


def install(workspace: Workspace, agent: str, project: Path | None, *, dry_run: bool = False) -> FileChange:
    file = HookFile(agent, settings_file(agent, project))
    if not dry_run:
        with workspace.locked():
            write_snapshot(workspace, read_catalog(workspace))
    return file.add_hooks(workspace, _hook_command(agent, workspace.root), dry_run=dry_run)


def refresh_hooks(workspace: Workspace) -> None:
    """Brings the entries that `install` wrote for this vault up to date. They go on running the same program."""
    for file in installations():
        is_ours = "--vault" in file.command and os.path.isabs(file.command[0]) and file.serves(workspace.root)
        if is_ours and file.is_outdated(workspace):
            try:
                file.add_hooks(workspace, file.command)
                workspace.reporter.notice(f"Brought the hooks in {file.path} up to date.")
            except (VaultlearnError, OSError) as error:
                workspace.reporter.warn(f"The hooks in {file.path} could not be brought up to date: {error}")


def installations() -> list[HookFile]:
    """The files that run our hooks, for whichever vault."""
    places = [(agent, settings_file(agent)) for agent in HOOKS]
    places += [(receipt.agent, Path(receipt.path)) for receipt in _receipts().values()]
    found = []
    for agent, path in dict.fromkeys(places):
        with suppress(VaultlearnError, OSError, ValueError):  # an agent can't run a hook from such a file either
            if path.exists() and (file := HookFile(agent, path)).has_hooks:
                found.append(file)
    return found


def served_agents(workspace: Workspace) -> set[str]:
    return {file.agent for file in installations() if file.serves(workspace.root)}


def delivery_advice(workspace: Workspace, lesson: Lesson) -> list[str]:
    """Sentences that say which agents will get a promoted lesson, or how to see that one does."""
    if not lesson.scope:
        return ['No agent will get it, because its `scope` is empty. Name its projects there, or "*" for all.']
    advice, served, used = [], served_agents(workspace), {sighting.agent for sighting in lesson.evidence}
    if titles := [AGENTS[name].title for name in HOOKS if name in served]:
        listed = " and ".join(filter(None, (", ".join(titles[:-1]), titles[-1])))
        advice.append(f"{listed} will get it {_OCCASIONS[role_of(lesson)]}.")
    missing = (name for name in HOOKS if name in used - served)
    advice += (f"For {AGENTS[name].title} to get it, run: vaultlearn install {name}" for name in missing)
    if not advice:
        advice.append(f"No agent gets it yet. Run: vaultlearn install AGENT ({', '.join(HOOKS)})")
    if lesson.id not in workspace.user.delivery.guards and propose_guard(lesson):
        advice.append(f"A guard could enforce it. See what one would have stopped: vaultlearn guard {lesson.id}")
    return advice


def _hook_command(agent: str, vault: Path) -> list[str]:
    """With whole paths, since an agent started from the desktop has neither your PATH nor your variables."""
    script = Path(sysconfig.get_path("scripts"), "vaultlearn.exe" if sys.platform == "win32" else "vaultlearn")
    program = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "vaultlearn"]
    home = ["--home", paths.base_folder("config")] if os.environ.get(paths.HOME_VARIABLE) else []
    return [*program, "hook", agent, "--vault", str(vault), *home]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise VaultlearnError(f"{path} is not UTF-8.", "Save it as UTF-8, which is what the agent reads.") from None
    except ValueError as error:
        problem = "is not valid JSON" if isinstance(error, json.JSONDecodeError) else "can't be used"
        raise VaultlearnError(
            f"{path} {problem}: {error}.", "Correct it, then try again. It was not changed."
        ) from None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _receipts_file() -> Path:
    return Path(paths.base_folder("data"), "installs.jsonl")


def _receipts() -> dict[str, _Receipt]:
    return {record["path"]: msgspec.convert(record, _Receipt) for record in read_records(_receipts_file())}


def _save(receipt: _Receipt) -> None:
    _receipts_file().parent.mkdir(parents=True, exist_ok=True)
    append_record(_receipts_file(), msgspec.structs.asdict(receipt))
