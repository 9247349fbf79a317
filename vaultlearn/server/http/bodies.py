"""What clients send and get. The OpenAPI description is made from these."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

MAX_MESSAGES = 2_000
SESSION_PATTERN = r"^[\w.:@-]{1,128}$"

Name = Annotated[str, Field(min_length=1, max_length=256)]
Project = Annotated[str, Field(pattern=r"^\w[\w .@+-]{0,99}$", description="The name that scopes its lessons.")]


class Function(BaseModel):
    name: Name
    arguments: str | dict[str, Any] = ""


class ToolCall(BaseModel):
    id: Name
    function: Function


class Part(BaseModel):
    """Only text is kept."""

    type: str = "text"
    text: str = ""


class Message(BaseModel):
    """An OpenAI-style message."""

    id: Name | int | None = Field(default=None, description="Default: its position and its content.")
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Part] | None = None
    timestamp: datetime | None = Field(default=None, description="Default: when it arrives.")
    tool_calls: list[ToolCall] | None = None
    tool_call_id: Name | None = None
    is_error: bool | None = None
    exit_code: int | None = None
    synthetic: bool | None = Field(default=None, description="True for a user message that a program wrote.")
    interrupted: bool | None = Field(default=None, description="True for an assistant message that a person stopped.")


class NamedMessage(Message):
    id: Name | int = Field(description="Unique in the session. A message whose id was seen is not stored again.")


class SessionFields(BaseModel):
    agent: Annotated[str, Field(pattern=r"^[\w.-]{1,40}$")] | None = None
    project: Project | None = None
    origin: Name | None = Field(default=None, description="The repository's remote URL.")
    branch: Name | None = None
    task: Name | None = Field(default=None, description="Runs of one task share it, and are compared.")


class Messages(SessionFields):
    messages: list[NamedMessage] = Field(min_length=1, max_length=MAX_MESSAGES)


class Result(BaseModel):
    outcome: Literal["success", "failure"] | None = None
    reward: float | None = Field(default=None, ge=0, le=1)


class Episode(SessionFields, Result):
    session: str = Field(pattern=SESSION_PATTERN)
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES)


class Stored(BaseModel):
    stored: int
    repeated: int


class TaskState(BaseModel):
    id: str
    session: str
    status: Literal["queued", "done", "failed"] = Field(description="After `failed`, commit again to retry.")


class Question(BaseModel):
    text: str = Field(pattern=r"\w", max_length=20_000, description="The task at hand.")
    project: Project | None = None
    session: str | None = Field(
        default=None, pattern=SESSION_PATTERN, description="Lets the lesson's effect be measured."
    )


class RecalledLesson(BaseModel):
    id: str
    kind: str
    title: str
    statement: str
    when: str
    avoid: bool


class Feedback(BaseModel):
    lesson: Name
    helped: bool
    note: str = Field(default="", max_length=1_000)


class Problem(BaseModel):
    problem: str
    fix: str
