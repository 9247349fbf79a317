"""The HTTP intake: its request bodies, the gate before them, and its routes."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field, StringConstraints
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vaultlearn import __version__
from vaultlearn.delivery.recall import recall
from vaultlearn.effect.feedback import record_feedback
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.reporting import Reporter
from vaultlearn.server.receiving import Receiver, RefusedError, TaskState, session_name
from vaultlearn.server.tokens import Grant, TokenStore
from vaultlearn.vault.library import is_personal
from vaultlearn.workspace.lessons import read_catalog
from vaultlearn.workspace.workspace import open_workspace

MAX_MESSAGES = 2_000

SessionId = Annotated[str, StringConstraints(pattern=r"^[\w.:@-]{1,128}$")]
Name = Annotated[str, Field(min_length=1, max_length=256)]
Project = Annotated[str, Field(pattern=r"^\w[\w .@+-]{0,99}$", description="The name that scopes its lessons.")]


class Function(BaseModel):
    name: Name
    arguments: str | dict[str, Any] = ""


class ToolCallBody(BaseModel):
    id: Name
    function: Function


class Part(BaseModel):
    """Only text is kept."""

    type: str = "text"
    text: str = ""


class MessageBody(BaseModel):
    """An OpenAI-style message."""

    id: Name | int | None = Field(default=None, description="Default: its position and its content.")
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Part] | None = None
    timestamp: datetime | None = Field(default=None, description="Default: when it arrives.")
    tool_calls: list[ToolCallBody] | None = None
    tool_call_id: Name | None = None
    is_error: bool | None = None
    exit_code: int | None = None
    synthetic: bool | None = Field(default=None, description="True for a user message that a program wrote.")
    interrupted: bool | None = Field(default=None, description="True for an assistant message that a person stopped.")


class NamedMessage(MessageBody):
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


class EpisodeBody(SessionFields, Result):
    session: SessionId
    messages: list[MessageBody] = Field(min_length=1, max_length=MAX_MESSAGES)


class Stored(BaseModel):
    stored: int
    repeated: int


class QuestionBody(BaseModel):
    text: str = Field(pattern=r"\w", max_length=20_000, description="The task at hand.")
    project: Project | None = None
    session: SessionId | None = Field(default=None, description="Lets the lesson's effect be measured.")


class RecalledLesson(BaseModel):
    id: str
    kind: str
    title: str
    statement: str
    when: str
    avoid: bool = Field(validation_alias="is_warning")


class FeedbackBody(BaseModel):
    lesson: Name
    helped: bool
    note: str = Field(default="", max_length=1_000)


class Problem(BaseModel):
    problem: str
    fix: str


OPEN_PATHS = ("/health", "/openapi.json")
BURST_SECONDS = 10
_REFUSALS = {
    401: "The token is missing, unknown or revoked.",
    404: "This token has no such session, task or lesson.",
    413: "The body is too large.",
    422: "The body doesn't fit.",
    429: "Too many requests: see Retry-After.",
    503: "The vault can't be used just now.",
}


def refusal(status: int, problem: str, fix: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"problem": problem, "fix": fix}, status, headers)


@dataclass
class Gate:
    """Checks a request's token and rate before any of its body is read."""

    app: ASGIApp
    tokens: TokenStore
    only_vault: str | None
    body_bytes: int
    requests_per_second: float
    booked_until: dict[tuple[str, str], float] = field(default_factory=dict)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        respond = self.app
        if scope["type"] == "http" and scope["path"] not in OPEN_PATHS:
            scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
            grant = scope["grant"] = self.tokens.find(token.strip()) if scheme.lower() == "bearer" else None
            if grant is None or self.only_vault not in (None, grant.vault):
                fix = "Send `Authorization: Bearer TOKEN`, with one from `vaultlearn token add`."
                respond = refusal(401, _REFUSALS[401], fix, {"WWW-Authenticate": "Bearer"})
            elif wait := self._seconds_to_wait(grant):
                respond = refusal(429, "Too many requests.", f"Wait {wait} s.", {"Retry-After": str(wait)})
        size = 0

        async def receive_within_limit() -> Message:
            """Counts what arrives, whatever the headers claimed."""
            nonlocal size
            chunk = await receive()
            if (size := size + len(chunk.get("body", b""))) > self.body_bytes:
                raise HTTPException(413, f"The body is over {self.body_bytes:,} bytes.")
            return chunk

        await respond(scope, receive_within_limit, send)

    def _seconds_to_wait(self, grant: Grant) -> int:
        """Each request books a slice of time, and a tenant may book only so far ahead."""
        tenant, now = (grant.vault, grant.user), time.monotonic()
        booked = max(self.booked_until.get(tenant, now), now)
        if booked - now >= BURST_SECONDS:
            return math.floor(booked - now - BURST_SECONDS) + 1
        self.booked_until[tenant] = booked + 1 / self.requests_per_second
        return 0


class Tenant(NamedTuple):
    """It sees its own sessions and tasks, and the vault's shared library: no candidate and no personal lesson."""

    user: str
    receiver: Receiver


async def _tenant(request: Request) -> Tenant:
    """From the token, never from the request."""
    grant = request.scope["grant"]
    return Tenant(grant.user, request.app.state.receiver_of(grant.vault))


RequestingTenant = Annotated[Tenant, Depends(_tenant)]

routes = APIRouter(
    prefix="/v1",
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the description: the gate does the checking
    responses={status: {"model": Problem, "description": text} for status, text in _REFUSALS.items()},
)


@routes.post("/sessions/{session}/messages")
def append_messages(session: SessionId, body: Messages, caller: RequestingTenant) -> Stored:
    """Add messages to a session. They are on disk when this returns, and a retry stores nothing twice."""
    stored = _append(caller, session, body, [_as_record(message) for message in body.messages])
    return Stored(stored=stored, repeated=len(body.messages) - stored)


@routes.post("/sessions/{session}/commit", status_code=202)
def commit_session(session: SessionId, caller: RequestingTenant, body: Result | None = None) -> TaskState:
    """Say how the session ended, and have it mined."""
    if task := caller.receiver.commit(caller.user, session, _as_record(body or Result())):
        return task
    raise HTTPException(404, "There is no such session.")


@routes.post("/episodes", status_code=202)
def add_episode(body: EpisodeBody, caller: RequestingTenant) -> TaskState:
    """Add a whole session and commit it."""
    # Without ids of their own, a retry's messages match and those of another run under this session id don't.
    messages = [
        {"id": f"{place} {message.model_dump(exclude={'timestamp'})}", **_as_record(message)}
        for place, message in enumerate(body.messages)
    ]
    _append(caller, body.session, body, messages)
    return commit_session(body.session, caller, Result(outcome=body.outcome, reward=body.reward))


@routes.get("/tasks/{task}")
def poll_task(task: str, caller: RequestingTenant) -> TaskState:
    """See whether a committed session has been mined."""
    if (found := caller.receiver.tasks.get(task)) and found.user == caller.user:
        return found
    raise HTTPException(404, "There is no such task.")


@routes.post("/recall", response_model=list[RecalledLesson])
def recall_lessons(body: QuestionBody, caller: RequestingTenant) -> list[Lesson]:
    """Get the promoted lessons that fit a task, best first. The list is empty when none does."""
    session = session_name(caller.user, body.session) if body.session else ""
    with open_workspace(caller.receiver.vault) as workspace:
        found = recall(workspace, body.text, body.project, session=session, agent="http", shared_only=True)
    return [each.lesson for each in found]


@routes.post("/feedback", status_code=204)
def send_feedback(body: FeedbackBody, caller: RequestingTenant) -> None:
    """Report that a lesson helped or harmed."""
    with open_workspace(caller.receiver.vault) as workspace:
        lesson = read_catalog(workspace).lessons.get(body.lesson)
        if lesson is None or lesson.status != "promoted" or is_personal(lesson, workspace.settings.folders):
            raise HTTPException(404, "There is no such lesson.")
        record_feedback(workspace, lesson.id, body.helped, f"http:{caller.user}", body.note)


def create_app(reporter: Reporter, body_bytes: int, requests_per_second: float, only_vault: str | None) -> FastAPI:
    """Serves every vault that has a token, or just the one."""
    # The interactive pages would load their scripts from another host.
    app = FastAPI(title="vaultlearn", version=__version__, docs_url=None, redoc_url=None)
    tokens = TokenStore()
    app.state.receiver_of = cache(lambda vault: Receiver(Path(vault), reporter))
    for grant in tokens.grants(only_vault):
        try:
            app.state.receiver_of(grant.vault)  # which takes up the tasks that were queued when the server last stopped
        except VaultlearnError as error:
            reporter.warn(f"The tokens for {grant.vault} won't work. {error.problem}")
    app.include_router(routes)
    app.add_middleware(
        Gate, tokens=tokens, only_vault=only_vault, body_bytes=body_bytes, requests_per_second=requests_per_second
    )

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    def explain(_request: Request, error: Exception) -> JSONResponse:
        if isinstance(error, RequestValidationError):
            # Without the values, which may hold a secret.
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
            return refusal(422, "; ".join(faults), "See /openapi.json.")
        if isinstance(error, HTTPException):
            fix = "Send fewer messages at a time." if error.status_code == 413 else "Check it against /openapi.json."
            return refusal(error.status_code, error.detail, fix)
        if isinstance(error, RefusedError):
            return refusal(422, error.problem, error.fix)
        reporter.notice(str(error))  # it may name the server's files
        return refusal(503, _REFUSALS[503], "Try again later. The server's output has the cause.")

    for kind in (RequestValidationError, HTTPException, VaultlearnError, OSError):
        app.add_exception_handler(kind, explain)
    return app


def _append(caller: Tenant, session: str, body: SessionFields, messages: Sequence[Mapping[str, Any]]) -> int:
    fields = body.model_dump(include=set(SessionFields.model_fields), exclude_none=True)
    return caller.receiver.append(caller.user, session, fields, messages)


def _as_record(body: BaseModel) -> dict[str, Any]:
    record = body.model_dump(exclude_none=True)
    return {**record, "timestamp": record["timestamp"].isoformat()} if "timestamp" in record else record
