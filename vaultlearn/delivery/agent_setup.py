"""Where each agent keeps its hooks, and what vaultlearn adds there."""

import json
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from vaultlearn.delivery.json_splice import Node, insertion, parse, without
from vaultlearn.hooks.events import MOMENTS
from vaultlearn.hooks.loaded import agent_folder

TIMEOUT_SECONDS = 10
EMPTY_SETTINGS = "{}\n"
_PLUGIN_COMMAND = re.compile(r"^const COMMAND = (\[.*\]);\r?$", re.MULTILINE)
_OUR_COMMAND = re.compile(r"""vaultlearn(?:\.exe)?["']? hook \w+""")

Span = tuple[int, int]  # the offset and length of inserted text


class Agent(NamedTuple):
    name: str
    title: str
    own_file: str  # in the agent's own folder
    project_file: str
    next_step: str

    @property
    def takes_a_plugin(self) -> bool:
        return not self.own_file.endswith(".json")

    def file(self, project: Path | None) -> Path:
        return project / self.project_file if project else Path(agent_folder(self.name), self.own_file)


_RESTART = "It takes effect in the next session."
_TRUST = "Codex skips a new hook until you trust it: start Codex and open /hooks."
AGENTS = {
    agent.name: agent
    for agent in (
        Agent("claude", "Claude Code", "settings.json", ".claude/settings.local.json", _RESTART),
        Agent("codex", "Codex", "hooks.json", ".codex/hooks.json", _TRUST),
        Agent("gemini", "Gemini CLI", "settings.json", ".gemini/settings.json", _RESTART),
        Agent("cursor", "Cursor", "hooks.json", ".cursor/hooks.json", _RESTART),
        Agent("opencode", "OpenCode", "plugins/vaultlearn.js", ".opencode/plugins/vaultlearn.js", _RESTART),
        Agent("pi", "Pi", "extensions/vaultlearn.ts", ".pi/extensions/vaultlearn.ts", _RESTART),
    )
}


def plugin_source(agent: Agent, command: Sequence[str]) -> str:
    folder = files("vaultlearn.delivery") / "plugins"
    source = "\n".join((folder / name).read_text("utf-8") for name in ("ask.js", f"{agent.name}.js"))
    return _PLUGIN_COMMAND.sub(lambda _: f"const COMMAND = {json.dumps(list(command))};", source)


def installed_command(agent: Agent, text: str) -> list[str]:
    """The words of the command that this file has the agent run, if it has one of ours."""
    if agent.takes_a_plugin:
        return list(json.loads(found[1])) if (found := _PLUGIN_COMMAND.search(text)) else []
    line = next((_command_of(chain[-1]) for chain in _our_hooks(parse(text))), "")
    return shlex.split(line.removeprefix("& "))


def has_hooks(agent: Agent, text: str, command: Sequence[str]) -> bool:
    """Whether each event has this command once, whatever the person has changed around it."""
    found = sorted((chain[2].key, _command_of(chain[-1])) for chain in _our_hooks(parse(text)))
    return found == sorted((event, _shell_line(agent, command)) for event in MOMENTS[agent.name])


def add_hooks(agent: Agent, text: str, command: Sequence[str]) -> tuple[str, list[Span]]:
    """Raises ValueError for a file of another shape. No hook has a matcher, so each fires for every source and tool."""
    additions: list[tuple[tuple[str, ...], object]] = [
        (("hooks", event), [_entry(agent, event, _shell_line(agent, command))]) for event in MOMENTS[agent.name]
    ]
    if agent.name == "cursor" and not parse(text).child("version"):
        additions.insert(0, (("version",), 1))
    spans = []
    for path, value in additions:
        offset, added = _addition(text, parse(text), path, value)
        text = text[:offset] + added + text[offset:]
        spans.append((offset, len(added)))
    return text, spans


def remove_hooks(text: str) -> str:
    """Takes out our hooks, and the groups and lists that held nothing else."""
    while chain := next(_our_hooks(parse(text)), None):
        while len(chain) > 2 and (len(chain[-2].children) == 1 or chain[-1].key == "hooks"):
            chain.pop()
        text = without(text, chain[-2], chain[-1])
    return text


def _addition(text: str, node: Node, path: tuple[str, ...], value: object) -> tuple[int, str]:
    if node.bracket != ("{" if path else "["):
        raise ValueError(f"`{node.key or 'the whole file'}` is not {'an object' if path else 'a list'}")
    if not path:
        return insertion(text, node, value[0] if isinstance(value, list) else value)
    if inner := node.child(path[0]):
        return _addition(text, inner, path[1:], value)
    return insertion(text, node, {path[1]: value} if path[1:] else value, path[0])


def _entry(agent: Agent, event: str, line: str) -> dict[str, object]:
    if agent.name == "cursor":
        return {"command": line, "timeout": TIMEOUT_SECONDS}
    seconds = 3 if event == "SessionEnd" else TIMEOUT_SECONDS  # Codex allows no more there
    hook = {"type": "command", "command": line, "timeout": seconds * (1000 if agent.name == "gemini" else 1)}
    return {"hooks": [hook]}


def _shell_line(agent: Agent, command: Sequence[str]) -> str:
    if sys.platform != "win32":
        return shlex.join(command)
    # Claude Code runs hooks in Git Bash. The others use PowerShell, where a quoted program needs `&`.
    line = shlex.join(word.replace("\\", "/") for word in command)
    return f"& {line}" if line.startswith("'") and agent.name != "claude" else line


def _our_hooks(root: Node) -> Iterator[list[Node]]:
    """Each of our hooks, after the nodes that lead to it."""
    hooks = root.child("hooks")
    if not hooks:
        return
    for event in hooks.children:
        for entry in event.children:
            group = entry.child("hooks")
            tails = [[group, hook] for hook in group.children] if group else [[]]
            chains = ([root, hooks, event, entry, *tail] for tail in tails)
            yield from (chain for chain in chains if _OUR_COMMAND.search(_command_of(chain[-1])))


def _command_of(hook: Node) -> str:
    command = hook.child("command")
    return str(command.scalar) if command else ""
