"""Our entries in the text of an agent's settings, and the source of a plugin for an agent that takes one."""

import json
import re
import shlex
import sys
from collections.abc import Sequence
from importlib.resources import files

from vaultlearn.agents.registry import HOOKS
from vaultlearn.delivery.jsonc import JsonNode, insertion, parse, without

TIMEOUT_SECONDS = 10
END_TIMEOUT_SECONDS = 3  # Codex allows no more at a session's end
# Gemini CLI takes the shell's "command not found" for a denial. This ending reads the same in bash and PowerShell.
_NEVER_FAILS = "; exit 0"
_PLUGIN_COMMAND = re.compile(r"^const COMMAND = (\[.*\]);\r?$", re.MULTILINE)
_OUR_COMMAND = re.compile(r"""vaultlearn(?:\.exe)?["']? hook \w+""")

Insertion = tuple[int, int]  # the offset and length of inserted text


def plugin_source(agent: str, command: Sequence[str]) -> str:
    folder = files("vaultlearn.delivery") / "plugins"
    source = "\n".join((folder / name).read_text("utf-8") for name in ("ask.js", f"{agent}.js"))
    return _PLUGIN_COMMAND.sub(lambda _: f"const COMMAND = {json.dumps(list(command))};", source)


def installed_command(agent: str, text: str) -> list[str]:
    """The words of the command that this file has the agent run, if it has one of ours."""
    if HOOKS[agent].is_plugin:
        return list(json.loads(found[1])) if (found := _PLUGIN_COMMAND.search(text)) else []
    line = next((_line_of(hook) for _, hook in _our_hooks(text)), "")
    return shlex.split(line.removeprefix("& ").removesuffix(_NEVER_FAILS))


def has_hooks(agent: str, text: str, command: Sequence[str], events: Sequence[str]) -> bool:
    """Whether each event has this command once, whatever the person has changed around it."""
    hooks, wanted = _our_hooks(text), _invocation(agent, command)
    is_current = all(hook.value | wanted == hook.value for _, hook in hooks)
    return is_current and sorted(event for event, _ in hooks) == sorted(events)


def is_outdated(agent: str, text: str, events: Sequence[str]) -> bool:
    """Whether the file has an earlier release's entries, or Cursor's gate without a guard or a guard without it."""
    command = installed_command(agent, text)
    if HOOKS[agent].is_plugin:
        return text.split() != plugin_source(agent, command).split()
    present = [event for event, _ in _our_hooks(text)]
    if agent == "cursor":
        return ("preToolUse" in present) != ("preToolUse" in events)
    is_as_written = all(_line_of(hook).removeprefix("& ") == shlex.join(command) for _, hook in _our_hooks(text))
    return is_as_written and not has_hooks(agent, text, command, present)


def add_hooks(agent: str, text: str, command: Sequence[str], events: Sequence[str]) -> tuple[str, list[Insertion]]:
    """Raises ValueError for a file of another shape. No hook has a matcher, so each fires for every source and tool."""
    additions: dict[tuple[str, ...], object] = {("hooks", each, ""): _entry(agent, each, command) for each in events}
    if agent == "cursor" and not parse(text).child("version"):
        additions = {("version",): 1, **additions}
    spans = []
    for path, value in additions.items():
        offset, added = insertion(text, path, value)
        text = text[:offset] + added + text[offset:]
        spans.append((offset, len(added)))
    return text, spans


def remove_hooks(text: str) -> str:
    """Takes out our hooks, and the groups and lists that held nothing else."""
    while hooks := _our_hooks(text):
        _, node = hooks[0]
        while node.parent and node.parent.parent and (len(node.parent.children) == 1 or node.key == "hooks"):
            node = node.parent
        text = without(text, node)
    return text


def _entry(agent: str, event: str, command: Sequence[str]) -> dict[str, object]:
    seconds = END_TIMEOUT_SECONDS if event == "SessionEnd" else TIMEOUT_SECONDS
    hook = {**_invocation(agent, command), "timeout": seconds * 1000 if agent == "gemini" else seconds}
    return hook if agent == "cursor" else {"hooks": [{"type": "command", **hook}]}


def _invocation(agent: str, command: Sequence[str]) -> dict[str, object]:
    """Only Claude Code takes a list of arguments, which no shell reads."""
    if agent == "claude":
        return {"command": command[0], "args": list(command[1:])}
    line = shlex.join(command)
    if sys.platform == "win32":
        # In PowerShell a quoted program needs `&`.
        line = shlex.join(word.replace("\\", "/") for word in command)
        line = f"& {line}" if line.startswith("'") else line
    return {"command": line + _NEVER_FAILS if agent == "gemini" else line}


def _our_hooks(text: str) -> list[tuple[str, JsonNode]]:
    """Each with its event. An entry is a hook, or a group of them."""
    events = hooks.children if (hooks := parse(text).child("hooks")) else []
    entries = [(event.key, entry, entry.child("hooks")) for event in events for entry in event.children]
    found = [(event, hook) for event, entry, group in entries for hook in (group.children if group else [entry])]
    return [(event, hook) for event, hook in found if _OUR_COMMAND.search(_line_of(hook))]


def _line_of(hook: JsonNode) -> str:
    """What the hook runs, as a shell line."""
    match hook.value:
        case {"command": program, "args": [*arguments]}:
            return shlex.join(map(str, [program, *arguments]))
        case {"command": line}:
            return str(line)
    return ""
