"""A session as every reader gives it: events in conversation order, already redacted.

An event's `key` hashes the identity of the original record, so its copies in forks and exports share it.
Times are UTC in one fixed form (see `moments.stamp`), so they sort as strings.
"""

from typing import Literal

from msgspec import Struct

Action = Literal["shell", "read", "edit", "search", "web", "agent", "skill", "ask", "other"]
Outcome = Literal["ok", "failed", "timeout", "rejected", "denied", "interrupted", "unknown"]


class Turn(Struct, frozen=True, tag="turn", omit_defaults=True, gc=False):
    """Words that a person typed."""

    key: str
    at: str
    text: str
    # queued: typed while the agent worked. rejection: typed in refusing the call before it.
    # command: a slash command's arguments, or the prompt of a headless run, which a script or an agent often wrote.
    # answer: typed in reply to the agent's question tool.
    how: Literal["prompt", "queued", "rejection", "command", "answer"] = "prompt"


class Reply(Struct, frozen=True, tag="reply", gc=False):
    """The agent's prose, shortened. Untrusted."""

    key: str
    at: str
    text: str


class ToolCall(Struct, frozen=True, tag="call", omit_defaults=True, gc=False):
    """One call and how it ended. `rejected` is the person's refusal, `denied` a hook's or a policy's."""

    key: str
    at: str
    tool: str  # the agent's own name for it
    action: Action
    subject: str = ""  # the command, path, pattern or URL
    detail: str = ""  # a short sample of the rest of the input, such as the text written
    outcome: Outcome = "unknown"
    output: str = ""  # shortened; longer for a failure
    seconds: float = 0.0
    paths: tuple[str, ...] = ()  # every file that a read or an edit names


class Interruption(Struct, frozen=True, tag="interruption", gc=False):
    """The person stopped the agent."""

    key: str
    at: str


Event = Turn | Reply | ToolCall | Interruption


class Session(Struct, frozen=True, omit_defaults=True):
    id: str
    agent: str
    started: str
    project: str = ""  # the name used in a lesson's scope
    folder: str = ""  # the working directory as logged
    origin: str = ""  # the git remote as logged, without credentials
    branch: str = ""
    parent: str = ""  # the session that this one was forked from
    task: str = ""  # a harness's name for the task, shared by its runs
    reward: float | None = None  # a harness's verdict, from 0 (failed) to 1 (succeeded)
    events: tuple[Event, ...] = ()

    @property
    def turns(self) -> list[Turn]:
        return [event for event in self.events if isinstance(event, Turn)]

    @property
    def calls(self) -> list[ToolCall]:
        return [event for event in self.events if isinstance(event, ToolCall)]

    @property
    def ended(self) -> str:
        return self.events[-1].at if self.events else self.started
