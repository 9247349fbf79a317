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

from vaultlearn import places
from vaultlearn.config.files import replace_file
from vaultlearn.delivery import agent_setup
from vaultlearn.delivery.agent_setup import AGENTS, EMPTY_SETTINGS, Agent, Span
from vaultlearn.delivery.json_splice import parse
from vaultlearn.errors import EditedMeanwhileError, VaultlearnError
from vaultlearn.ledger.append_only import append_record, read_records
from vaultlearn.workflows.workspace import Workspace

MAX_SETTINGS_BYTES = 4 << 20


class Edit(msgspec.Struct, frozen=True):
    """What happened to an agent's file, or would. None is no file."""

    agent: Agent
    path: Path
    before: str | None
    after: str | None


class Installation(msgspec.Struct, frozen=True):
    agent: Agent
    path: Path
    command: list[str]
    project: str  # the one folder that it serves, if it is not for every project

    def serves(self, vault: Path) -> bool:
        named = self.command[self.command.index("--vault") + 1 :][:1] if "--vault" in self.command else []
        return all(Path(path).resolve() == vault.resolve() for path in named)


class _Receipt(msgspec.Struct, frozen=True):
    """How to undo an install to the byte. It holds no copy of the settings, which may have keys in them."""

    agent: str
    path: str
    project: str = ""
    digest: str = ""  # of the file as we left it
    spans: list[Span] = []
    made: list[str] = []  # the file and folders that were not there, innermost first


def install(workspace: Workspace, agent_name: str, project: Path | None, *, dry_run: bool = False) -> Edit:
    agent = AGENTS[agent_name]
    path = agent.file(project)
    before, command = _read(path), _hook_command(agent, workspace.root)
    with _explained(path):
        after, spans = _with_hooks(agent, path, before, command)
    edit = Edit(agent, path, before, after)
    if dry_run:
        return edit
    from vaultlearn.workflows.delivering.snapshot import write_snapshot
    from vaultlearn.workflows.lessons import read_catalog

    with workspace.locked():
        write_snapshot(workspace, read_catalog(workspace))
    if after != before:
        made = [str(missing) for missing in (path, *path.parents) if not os.path.lexists(missing)]
        made = made or _receipt(agent, path).made
        _save(_Receipt(agent.name, str(path), str(project or ""), _digest(after), spans, made))
        _write(edit)
    return edit


def uninstall(agent_name: str, project: Path | None, *, dry_run: bool = False) -> Edit:
    """Needs no vault: it may be gone by now."""
    agent = AGENTS[agent_name]
    path = agent.file(project)
    before = _read(path)
    with _explained(path):
        edit = Edit(agent, path, before, _without_hooks(agent, path, before))
    if not dry_run and edit.after != before:
        _write(edit)
        for folder in _receipt(agent, path).made[1:]:
            with suppress(OSError):  # the agent has put files of its own there
                os.rmdir(folder)
        _save(_Receipt(agent.name, str(path)))
    return edit


def installations() -> list[Installation]:
    """What the agents' files say now, for whichever vault."""
    files = {(agent.name, agent.file(None)): "" for agent in AGENTS.values()}
    files |= {(receipt.agent, Path(receipt.path)): receipt.project for receipt in _receipts().values()}
    found = []
    for (name, path), project in files.items():
        with suppress(VaultlearnError, OSError, ValueError):  # an agent can't run a hook from such a file either
            if command := agent_setup.installed_command(AGENTS[name], _read(path) or EMPTY_SETTINGS):
                found.append(Installation(AGENTS[name], path, command, project))
    return found


def _with_hooks(agent: Agent, path: Path, text: str | None, command: list[str]) -> tuple[str, list[Span]]:
    if agent.takes_a_plugin:
        if text and not agent_setup.installed_command(agent, text):
            raise VaultlearnError(f"{path} was not written by vaultlearn.", "Rename it, then run the command again.")
        return agent_setup.plugin_source(agent, command), []
    if text and text.strip() and agent_setup.has_hooks(agent, text, command):
        return text, []
    own = _without_hooks(agent, path, text) or ""
    if own.strip():
        return agent_setup.add_hooks(agent, own, command)
    whole = agent_setup.add_hooks(agent, EMPTY_SETTINGS, command)[0]
    return own + whole, [(len(own), len(whole))]


def _without_hooks(agent: Agent, path: Path, text: str | None) -> str | None:
    if not text or not text.strip() or not agent_setup.installed_command(agent, text):
        return text
    if agent.takes_a_plugin:
        return None
    receipt = _receipt(agent, path)
    if receipt.digest == _digest(text):
        for offset, length in reversed(receipt.spans):
            text = text[:offset] + text[offset + length :]
    else:
        text = agent_setup.remove_hooks(text)
    is_bare = not text.strip() or parse(text).value() in ({}, {"version": 1})
    return None if is_bare and receipt.made else text


def _hook_command(agent: Agent, vault: Path) -> list[str]:
    """With whole paths, since an agent started from the desktop has neither your PATH nor your variables."""
    script = Path(sysconfig.get_path("scripts"), "vaultlearn.exe" if sys.platform == "win32" else "vaultlearn")
    program = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "vaultlearn"]
    home = ["--home", places.base_folder("config")] if os.environ.get(places.HOME_VARIABLE) else []
    return [*program, "hook", agent.name, "--vault", str(vault), *home]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        problem = (
            f"is not valid JSON: {error}" if isinstance(error, json.JSONDecodeError) else f"can't be used: {error}"
        )
        raise VaultlearnError(
            f"{path} {problem}.", "Correct it and run the command again. Nothing was changed."
        ) from None


def _read(path: Path) -> str | None:
    if not path.exists():
        return None
    if path.stat().st_size > MAX_SETTINGS_BYTES:
        raise VaultlearnError(f"{path} is over 4 MiB.", "Check that it is the agent's settings file.")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise VaultlearnError(f"{path} is not UTF-8.", "Save it as UTF-8, which is what the agent reads.") from None


def _write(edit: Edit) -> None:
    if _read(edit.path) != edit.before:
        raise EditedMeanwhileError(str(edit.path))
    if edit.after is None:
        edit.path.unlink()
    else:
        replace_file(edit.path, edit.after.encode())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _receipts_file() -> Path:
    return Path(places.base_folder("data"), "installs.jsonl")


def _receipts() -> dict[str, _Receipt]:
    return {record["path"]: msgspec.convert(record, _Receipt) for record in read_records(_receipts_file())}


def _receipt(agent: Agent, path: Path) -> _Receipt:
    return _receipts().get(str(path)) or _Receipt(agent.name, str(path))


def _save(receipt: _Receipt) -> None:
    _receipts_file().parent.mkdir(parents=True, exist_ok=True)
    append_record(_receipts_file(), msgspec.structs.asdict(receipt))
