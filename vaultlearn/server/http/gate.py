"""Checks a request's token, rate and size before any of its body is parsed."""

import math
import time
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vaultlearn.ledger.tokens import Grant, TokenStore

OPEN_PATHS = ("/health", "/openapi.json")
BURST_SECONDS = 10


class Limits(NamedTuple):
    body_bytes: int
    requests_per_second: float


def refusal(status: int, problem: str, fix: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"problem": problem, "fix": fix}, status, headers)


class Gate:
    def __init__(self, app: ASGIApp, tokens: TokenStore, limits: Limits, vault: str | None) -> None:
        self._app = app
        self._tokens = tokens
        self._limits = limits
        self._vault = vault
        self._paid_until: dict[tuple[str, str], float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS:
            await self._app(scope, receive, send)
            return
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        grant = self._tokens.find(token.strip()) if scheme.lower() == "bearer" else None
        if grant is None or self._vault not in (None, grant.vault):
            fix = "Send `Authorization: Bearer TOKEN`, with one from `vaultlearn token add`."
            response = refusal(401, "The token is missing, unknown or revoked.", fix, {"WWW-Authenticate": "Bearer"})
        elif wait := self._seconds_to_wait(grant):
            response = refusal(429, "Too many requests.", f"Wait {wait} s.", {"Retry-After": str(wait)})
        elif (body := await self._body(receive)) is None:
            fix = "Send fewer messages at a time."
            response = refusal(413, f"The body is over {self._limits.body_bytes:,} bytes.", fix)
        else:
            await self._app({**scope, "grant": grant}, _replay(body, receive), send)
            return
        await response(scope, receive, send)

    def _seconds_to_wait(self, grant: Grant) -> int:
        """Each request books a slice of time, and a tenant may book only so far ahead."""
        tenant, now = (grant.vault, grant.user), time.monotonic()
        booked = max(self._paid_until.get(tenant, now), now)
        if booked - now >= BURST_SECONDS:
            return math.floor(booked - now - BURST_SECONDS) + 1
        self._paid_until[tenant] = booked + 1 / self._limits.requests_per_second
        return 0

    async def _body(self, receive: Receive) -> bytes | None:
        """None as soon as it passes the limit, whatever its headers claimed."""
        body = bytearray()
        while len(body) <= self._limits.body_bytes:
            chunk = await receive()
            body += chunk.get("body", b"")
            if not chunk.get("more_body"):
                break
        return bytes(body) if len(body) <= self._limits.body_bytes else None


def _replay(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def next_message() -> Message:
        return waiting.pop() if waiting else await receive()

    return next_message
