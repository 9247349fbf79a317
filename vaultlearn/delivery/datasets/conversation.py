"""A session's events as chat messages."""

import json
from collections.abc import Sequence
from typing import Any

from vaultlearn.model.session import Event, Reply, ToolCall, Turn
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import shorten

Message = dict[str, Any]

CONTEXT_CHARACTERS = 6_000
TURN_CHARACTERS = 3_000
# The same names whichever agent wrote the log: a tool's arguments, for a call's subject and its detail.
_ARGUMENTS = {
    "shell": ("command",),
    "read": ("path",),
    "edit": ("path", "text"),
    "search": ("pattern", "options"),
    "web": ("address", "question"),
}
_OTHER_ARGUMENTS = ("input", "detail")


class Chat:
    """With `native` tools, calls go in `tool_calls`. Otherwise they are text, which every chat template can show."""

    def __init__(self, *, native: bool = False) -> None:
        self.native = native

    def messages(self, events: Sequence[Event]) -> list[Message]:
        found: list[Message] = []
        for event in events:
            if isinstance(event, Turn):
                _add(found, {"role": "user", "content": shorten(redact(event.text), TURN_CHARACTERS)})
            elif isinstance(event, Reply):
                _add(found, self.answer(event))
            elif isinstance(event, ToolCall):
                _add(found, self.answer(event))
                found.append(self._result(event))
        return found

    def answer(self, event: Reply | ToolCall) -> Message:
        if isinstance(event, Reply):
            return {"role": "assistant", "content": redact(event.text)}
        values = zip(_ARGUMENTS.get(event.action, _OTHER_ARGUMENTS), (event.subject, event.detail), strict=False)
        call = {"name": _tool_name(event), "arguments": {name: redact(value) for name, value in values if value}}
        if self.native:
            return {"role": "assistant", "content": "", "tool_calls": [{"type": "function", "function": call}]}
        return {"role": "assistant", "content": f"<tool_call>{json.dumps(call, ensure_ascii=False)}</tool_call>"}

    def prompt(self, request: Turn, work: Sequence[Event], earlier: Sequence[Event] = ()) -> list[Message]:
        """The request and the latest of the work on it, ending where the assistant speaks next."""
        end = len(work)
        while end and not isinstance(work[end - 1], Turn | ToolCall):
            end -= 1
        start, room = end, CONTEXT_CHARACTERS
        while start and (room := room - size_of(work[start - 1])) > 0:
            start -= 1
        return self.messages([*earlier, request, *work[start:end]])

    def _result(self, call: ToolCall) -> Message:
        status = "" if call.outcome in ("ok", "unknown") else f"[{call.outcome}] "
        result = {"role": "tool", "content": f"{status}{redact(call.output)}".strip() or f"[{call.outcome}]"}
        return {**result, "name": _tool_name(call)} if self.native else result


def tool_schemas(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """The JSON schemas of the tools that these messages call."""
    schemas = []
    for name in sorted({call["function"]["name"] for message in messages for call in message.get("tool_calls", ())}):
        properties = {argument: {"type": "string"} for argument in _ARGUMENTS.get(name, _OTHER_ARGUMENTS)}
        function = {"name": name, "parameters": {"type": "object", "properties": properties}}
        schemas.append({"type": "function", "function": function})
    return schemas


def up_to_last_answer(messages: list[Message]) -> list[Message]:
    answers = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
    return messages[: answers[-1] + 1] if answers else []


def size_of(event: Event) -> int:
    if isinstance(event, ToolCall):
        return 60 + len(event.subject) + len(event.detail) + len(event.output)
    return min(len(event.text), TURN_CHARACTERS) if isinstance(event, Turn | Reply) else 0


def _tool_name(call: ToolCall) -> str:
    return call.tool if call.action == "other" else call.action


def _add(messages: list[Message], new: Message) -> None:
    """Chat templates want roles to alternate, so a reply and the call that follows it are one message."""
    if messages and messages[-1]["role"] == new["role"]:
        new = {**new, "content": f"{messages.pop()['content']}\n\n{new['content']}".strip()}
    messages.append(new)
