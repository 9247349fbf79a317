"""Each agent's hook events read into one shape, and answers written in each agent's own form."""

import os
import re

from vaultlearn.agents.registry import COMMAND_FIELDS, FOLDER_FIELDS, HOOKS, PATCH_FIELDS, PATH_FIELDS

MAX_OUTPUT = 20_000

# These take context ahead of a tool call. The others get it with the call's result.
HEARS_BEFORE_A_CALL = {"claude", "codex"}


class HookEvent:
    """Any field may be missing or of another type, and then reads as empty."""

    def __init__(self, agent: str, payload: dict[str, object]) -> None:
        self._payload = payload
        self.agent = agent
        self.name = _text(payload, "hook_event_name")
        self.moment = HOOKS[agent].events.get(self.name, "")
        # Gemini sends this before every turn, ahead of deciding whether to compress.
        if self.name == "PreCompress" and _text(payload, "trigger") != "manual":
            self.moment = ""
        self.session = _text(payload, "conversation_id", "session_id")
        self.subagent = _text(payload, "agent_id")
        self.source = _text(payload, "source")
        self.prompt = _text(payload, "prompt")
        # Cursor runs a user's hooks in its own folder, and names the workspace apart.
        roots = payload.get("workspace_roots")
        workspace = str(roots[0]) if isinstance(roots, list) and roots else ""
        self.folder = _text(payload, "cwd") or workspace or os.getcwd()
        if self.folder[:1] == "/" and self.folder[2:4] == ":/":  # Cursor writes C:\Users as /c:/Users
            self.folder = self.folder[1:]
        # A turn that a hook prolonged, or that the person cut short, is left to end.
        self.may_go_on = not payload.get("stop_hook_active") and _text(payload, "status") in ("", "completed")
        arguments = given if isinstance(given := payload.get("tool_input"), dict) else {}
        self.tool = "view" if arguments.get("command") == "view" else _text(payload, "tool_name")
        self.command, self.patch = _text(arguments, *COMMAND_FIELDS), _text(arguments, *PATCH_FIELDS)
        self.call_folder = _text(arguments, *FOLDER_FIELDS) or "."
        self.paths = [path for key in (*PATH_FIELDS, "glob", "include") for path in _texts(arguments.get(key), 1)]

    def has_failed(self) -> bool:
        """Gemini CLI says so only in the output."""
        return self.moment == "failure" or bool(re.search(r"\bExit Code: [1-9]", self.output()))

    def output(self) -> str:
        """What the tool answered, on one line. An error stands at the start or the end of a long answer."""
        if self._payload.get("is_interrupt"):
            return ""
        keys = ("error", "error_message", "tool_response", "tool_output")
        text = " ".join(piece for key in keys for piece in _texts(self._payload.get(key), depth=3))
        ends = text if len(text) <= MAX_OUTPUT else f"{text[: MAX_OUTPUT // 2]} {text[-MAX_OUTPUT // 2 :]}"
        return " ".join(ends.split())


def _text(fields: dict[str, object], *keys: str) -> str:
    return next((value for key in keys if isinstance(value := fields.get(key), str) and value), "")


def _texts(value: object, depth: int) -> list[str]:
    if isinstance(value, str):
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for item in inner for text in _texts(item, depth - 1)] if depth else []


class Answer:
    """It never says "allow": that would skip the person's prompt."""

    def __init__(self) -> None:
        self.context: list[str] = []  # lines for the model
        self.refusal: list[str] = []  # why the call is stopped, or why the turn is not over
        self.notice = ""  # a line for the person


def render(event: HookEvent, answer: Answer) -> dict[str, object]:
    context, refusal = _wrapped(answer.context), _wrapped(answer.refusal)
    fields: dict[str, object]
    if event.agent in ("opencode", "pi"):
        fields = {"context": context, "refusal": refusal, "notice": answer.notice}
    elif event.agent == "cursor" and not refusal:
        fields = {"additional_context": context}
    elif event.agent == "cursor" and event.moment == "stop":
        fields = {"followup_message": refusal}
    elif event.agent == "cursor":
        fields = {"permission": "deny", "user_message": " ".join(answer.refusal), "agent_message": refusal}
    elif not refusal:
        specific = {"hookEventName": event.name, "additionalContext": context} if context else None
        fields = {"hookSpecificOutput": specific, "systemMessage": answer.notice}
    elif event.agent == "gemini" or event.moment == "stop":
        fields = {"decision": "deny" if event.agent == "gemini" else "block", "reason": refusal}
    else:
        decision = {"hookEventName": event.name, "permissionDecision": "deny", "permissionDecisionReason": refusal}
        fields = {"hookSpecificOutput": decision}
    return {name: value for name, value in fields.items() if value}


def _wrapped(lines: list[str]) -> str:
    """The log readers drop this element, so our own words never come back as evidence."""
    return "\n".join(["<vaultlearn>", *lines, "</vaultlearn>"]) if lines else ""
