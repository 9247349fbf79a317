"""What a hook has to say, in each agent's own form. It never says "allow": that would skip the person's prompt."""

from vaultlearn.hooks.events import Event

# These take context ahead of a tool call. The others get it with the call's result.
HEARS_BEFORE_A_CALL = {"claude", "codex"}


class Answer:
    def __init__(self) -> None:
        self.context: list[str] = []  # lines for the model
        self.refusal: list[str] = []  # why the call is stopped, or why the turn is not over
        self.notice = ""  # a line for the person


def render(event: Event, answer: Answer) -> dict[str, object]:
    context, refusal = _wrapped(answer.context), _wrapped(answer.refusal)
    fields: dict[str, object]
    if event.agent in ("opencode", "pi"):
        fields = {"context": context, "refusal": refusal, "notice": answer.notice}
    elif event.agent == "cursor":
        fields = _cursor_refusal(event, answer) if refusal else {"additional_context": context}
    elif refusal:
        fields = _refusal(event, refusal)
    else:
        specific = {"hookEventName": event.name, "additionalContext": context} if context else None
        fields = {"hookSpecificOutput": specific, "systemMessage": answer.notice}
    return {name: value for name, value in fields.items() if value}


def _refusal(event: Event, reason: str) -> dict[str, object]:
    if event.agent == "gemini":
        return {"decision": "deny", "reason": reason}
    if event.moment == "stop":
        return {"decision": "block", "reason": reason}
    decision = {"hookEventName": event.name, "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": decision}


def _cursor_refusal(event: Event, answer: Answer) -> dict[str, object]:
    if event.moment == "stop":
        return {"followup_message": _wrapped(answer.refusal)}
    return {"permission": "deny", "user_message": " ".join(answer.refusal), "agent_message": _wrapped(answer.refusal)}


def _wrapped(lines: list[str]) -> str:
    """The log readers drop this element, so our own words never come back as evidence."""
    return "\n".join(["<vaultlearn>", *lines, "</vaultlearn>"]) if lines else ""
