"""Reads one event from stdin and prints the answer. Whatever goes wrong, the agent carries on."""

import json
import os
import sys

from vaultlearn import paths
from vaultlearn.agents.registry import AGENTS, HOOKS
from vaultlearn.errors import VaultlearnError
from vaultlearn.hooks import journal
from vaultlearn.hooks.context import HookContext
from vaultlearn.hooks.protocol import HookEvent, render
from vaultlearn.hooks.snapshot import open_snapshot
from vaultlearn.hooks.state import SessionState
from vaultlearn.text.decoding import decode_text, read_text

MAX_EVENT_BYTES = 16 << 20
MAX_SETTINGS_BYTES = 4 << 20
_VALUED_OPTIONS = ("--vault", "--home")


def main(arguments: list[str]) -> None:
    """`arguments` are those after `hook`. Nothing is raised, since exit status 2 would block the agent."""
    agent, options = _parse(arguments)
    if home := options.get("--home"):
        os.environ[paths.HOME_VARIABLE] = home
    try:
        if agent not in HOOKS:
            raise VaultlearnError(f"`{agent}` is not an agent.", f"Name one of: {', '.join(HOOKS)}.")
        raw = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
        reply = answer(agent, raw, options.get("--vault", ""), from_plugin="--plugin" in arguments)
    except Exception as error:
        reply = {}
        _report(agent, error)
    # Cursor, which also runs Claude Code's hooks, may take an empty answer for a refusal.
    if reply or agent == "cursor" or "CURSOR_VERSION" in os.environ:
        print(json.dumps(reply), flush=True)


def answer(agent: str, raw: bytes, named_vault: str, *, from_plugin: bool = False) -> dict[str, object]:
    event = _read_event(agent, raw)
    in_judges_folder = os.path.basename(event.folder).startswith(paths.JUDGE_FOLDER)
    if in_judges_folder or os.environ.get(paths.JUDGE_VARIABLE) or not event.moment:
        return {}
    vault = _find_vault(named_vault, event.folder)
    if from_plugin and (not vault or _is_served_by_install(event)):
        return {}
    if not _is_vault(vault):
        problem = f"There is no vault at {vault}." if vault else "No vault was named."
        raise VaultlearnError(problem, "Run `vaultlearn install AGENT --vault PATH`.")
    vault = os.path.abspath(vault)
    folder = paths.vault_folder("data", vault)
    with open_snapshot(folder) as snapshot:
        if event.moment == "end":
            if snapshot.settings["sync_at_end"]:
                from vaultlearn.hooks.background import start_sync

                start_sync(vault, folder)
            return {}
        memory = SessionState(folder)
        try:
            respond(hook := HookContext(event, vault, snapshot, memory))
            memory.save()
        finally:
            memory.close()
    if hook.records:
        journal.log_deliveries(folder, hook.records)
    if event.moment == "start":
        journal.note_run(folder, event.agent)
    return render(event, hook.answer)


def respond(hook: HookContext) -> None:
    """Each moment imports only what it needs."""
    event = hook.event
    if event.moment == "start":
        hook.start()
    elif event.moment == "subagent":
        hook.give_core()
    elif event.moment == "compacted":
        hook.note_compaction()
    elif event.moment == "prompt":
        from vaultlearn.hooks.matching import rank

        # An agent may send its own notices, and ours, as prompts.
        is_typed = not event.prompt.lstrip().startswith(("<vaultlearn>", "<task-notification>"))
        hook.answer_prompt(rank(event.prompt, hook.snapshot.look_up) if is_typed else [])
    elif event.moment != "stop" or (event.may_go_on and hook.snapshot.guards()):
        from vaultlearn.hooks.calls import Call

        Call(hook).answer()


def _parse(arguments: list[str]) -> tuple[str, dict[str, str]]:
    words = iter(arguments)
    agent, options = "", {}
    for word in words:
        name, equals, value = word.partition("=")
        if name in _VALUED_OPTIONS:
            options[name] = value if equals else next(words, "")
        elif not word.startswith("-"):
            agent = word.casefold()
    return agent, options


def _read_event(agent: str, raw: bytes) -> HookEvent:
    if len(raw) > MAX_EVENT_BYTES:
        raise VaultlearnError("The event is over 16 MiB, so it was not checked.", "Nothing needs doing.")
    try:
        payload = json.loads(decode_text(raw, "replace"))
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise VaultlearnError("The event on stdin is not a JSON object.", f"Run `vaultlearn install {agent}` again.")
    return HookEvent(agent, payload)


def _is_served_by_install(event: HookEvent) -> bool:
    """Whether the agent's settings run a hook of ours for this event, so that the plugin's would be a second."""
    hooks, project = HOOKS[event.agent], os.environ.get("CLAUDE_PROJECT_DIR") or event.folder
    for path in (os.path.join(AGENTS[event.agent].folder(), hooks.own_file), os.path.join(project, hooks.project_file)):
        try:
            groups = json.loads(read_text(path, MAX_SETTINGS_BYTES))["hooks"][event.name]
            for hook in (hook for group in groups for hook in group["hooks"]):
                line = " ".join([hook.get("command", ""), *hook.get("args", [])])
                can_run = "args" not in hook or os.path.isfile(hook["command"])
                if "vaultlearn" in line and f" hook {event.agent}" in line and can_run:
                    return True
        except (VaultlearnError, OSError, ValueError, LookupError, TypeError):
            continue
    return False


def _find_vault(named: str, folder: str) -> str:
    around = (up for up in paths.folders_upward(folder) if _is_vault(up))
    return os.path.expanduser(named or os.environ.get(paths.VAULT_VARIABLE) or next(around, "") or _default_vault())


def _is_vault(folder: str) -> bool:
    return bool(folder) and os.path.isfile(os.path.join(folder, paths.SETTINGS_FILE))


def _default_vault() -> str:
    import tomllib

    settings = tomllib.loads(
        read_text(os.path.join(paths.base_folder("config"), paths.CONFIG_FILE), MAX_SETTINGS_BYTES)
    )
    return str({name.lower().replace("-", "_"): value for name, value in settings.items()}.get("default_vault", ""))


def _report(agent: str, error: Exception) -> None:
    try:
        journal.note_fault(f"The {agent} hook", error)
        print(f"vaultlearn: {error}", file=sys.stderr, flush=True)
    except (OSError, ValueError):
        return  # there is nowhere left to say it
