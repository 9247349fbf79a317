"""The routes. Each reads its tenant from the token, never from the request."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Path, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from vaultlearn import __version__
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.tasks import Task
from vaultlearn.model.reporting import Reporter
from vaultlearn.server.http import bodies
from vaultlearn.server.http.gate import Gate, Limits, refusal
from vaultlearn.workflows.serving.receiving import RefusedError
from vaultlearn.workflows.serving.tenants import Tenant, Tenants
from vaultlearn.workflows.serving.tokens import token_store

_REFUSALS = {
    401: "The token is missing, unknown or revoked.",
    404: "This token has no such session, task or lesson.",
    413: "The body is too large.",
    422: "The body doesn't fit.",
    429: "Too many requests: see Retry-After.",
    503: "The vault can't be used just now.",
}


async def _tenant(request: Request) -> Tenant:
    tenants: Tenants = request.app.state.tenants
    return tenants.of(request.scope["grant"])


Caller = Annotated[Tenant, Depends(_tenant)]
SessionId = Annotated[str, Path(pattern=bodies.SESSION_PATTERN)]

routes = APIRouter(
    prefix="/v1",
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the description: the gate does the checking
    responses={status: {"model": bodies.Problem, "description": text} for status, text in _REFUSALS.items()},
)


@routes.post("/sessions/{session}/messages")
def append_messages(session: SessionId, body: bodies.Messages, caller: Caller) -> bodies.Stored:
    """Add messages to a session. They are on disk when this returns, and a retry stores nothing twice."""
    stored = _append(caller, session, body, [_as_record(message) for message in body.messages])
    return bodies.Stored(stored=stored, repeated=len(body.messages) - stored)


@routes.post("/sessions/{session}/commit", status_code=202)
def commit_session(session: SessionId, caller: Caller, body: bodies.Result | None = None) -> bodies.TaskState:
    """Say how the session ended, and have it mined."""
    return _state(caller.receiver.commit(caller.user, session, _as_record(body or bodies.Result())), "session")


@routes.post("/episodes", status_code=202)
def add_episode(body: bodies.Episode, caller: Caller) -> bodies.TaskState:
    """Add a whole session and commit it."""
    # Without ids of their own, a retry's messages match and those of another run under this session id don't.
    messages = [
        {"id": f"{place} {message.model_dump(exclude={'timestamp'})}", **_as_record(message)}
        for place, message in enumerate(body.messages)
    ]
    _append(caller, body.session, body, messages)
    return commit_session(body.session, caller, bodies.Result(outcome=body.outcome, reward=body.reward))


@routes.get("/tasks/{task}")
def poll_task(task: str, caller: Caller) -> bodies.TaskState:
    """See whether a committed session has been mined."""
    return _state(caller.receiver.task(caller.user, task), "task")


@routes.post("/recall")
def recall_lessons(body: bodies.Question, caller: Caller) -> list[bodies.RecalledLesson]:
    """Get the promoted lessons that fit a task, best first. The list is empty when none does."""
    return [
        bodies.RecalledLesson(
            id=lesson.id,
            kind=lesson.kind,
            title=lesson.title,
            statement=lesson.statement,
            when=lesson.when,
            avoid=lesson.is_warning,
        )
        for lesson in caller.recall(body.text, body.project or "", body.session or "")
    ]


@routes.post("/feedback", status_code=204)
def send_feedback(body: bodies.Feedback, caller: Caller) -> None:
    """Report that a lesson helped or harmed."""
    if not caller.give_feedback(body.lesson, body.helped, body.note):
        raise HTTPException(404, "There is no such lesson.")


def create_app(limits: Limits, reporter: Reporter, only_vault: str | None = None) -> FastAPI:
    """Serves every vault that has a token, or just the one."""
    # The interactive pages would load their scripts from another host.
    app = FastAPI(title="vaultlearn", version=__version__, docs_url=None, redoc_url=None)
    tokens = token_store()
    app.state.tenants = Tenants(reporter)
    app.state.tenants.resume(grant for grant in tokens.grants() if only_vault in (None, grant.vault))
    app.include_router(routes)
    app.add_middleware(Gate, tokens=tokens, limits=limits, vault=only_vault)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    def explain(_request: Request, error: Exception) -> JSONResponse:
        if isinstance(error, RequestValidationError):
            # Without the values, which may hold a secret.
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
            return refusal(422, "; ".join(faults), "See /openapi.json.")
        if isinstance(error, HTTPException):
            return refusal(error.status_code, error.detail, "Check the request against /openapi.json.")
        if isinstance(error, RefusedError):
            return refusal(422, error.problem, error.fix)
        reporter.notice(str(error))  # it may name the server's files
        return refusal(503, _REFUSALS[503], "Try again later. The server's output has the cause.")

    for kind in (RequestValidationError, HTTPException, VaultlearnError, OSError):
        app.add_exception_handler(kind, explain)
    return app


def _append(caller: Tenant, session: str, body: bodies.SessionFields, messages: Sequence[Mapping[str, Any]]) -> int:
    fields = body.model_dump(include=set(bodies.SessionFields.model_fields), exclude_none=True)
    return caller.receiver.append(caller.user, session, fields, messages)


def _as_record(body: BaseModel) -> dict[str, Any]:
    record = body.model_dump(exclude_none=True)
    return {**record, "timestamp": record["timestamp"].isoformat()} if "timestamp" in record else record


def _state(task: Task | None, sought: str) -> bodies.TaskState:
    if task is None:
        raise HTTPException(404, f"There is no such {sought}.")
    return bodies.TaskState(id=task.id, session=task.session, status=task.status)
