"""The commands that serve a vault to other programs: `serve`, its tokens, and `mcp`."""

import ipaddress
import json
import os
import socket
from pathlib import Path

import click
import msgspec

from vaultlearn.cli.options import (
    PATH,
    command,
    json_option,
    named_vault,
    open_vault,
    option_with_default,
    vault_option,
)
from vaultlearn.cli.output import TerminalReporter, say, say_json, wants_json
from vaultlearn.errors import VaultlearnError
from vaultlearn.model import times
from vaultlearn.server.tokens import TokenStore
from vaultlearn.workspace.workspace import open_workspace


@click.command("serve")
@option_with_default("--host", default="127.0.0.1", help="The address to listen on.")
@option_with_default("--port", type=click.IntRange(0, 65535), default=8377, help="0 picks a free one.")
@option_with_default("--max-body", type=click.IntRange(1), default=4 << 20, help="Bytes in a request.")
@option_with_default(
    "--rate",
    type=click.FloatRange(0, min_open=True),
    default=20,
    help="Requests a second for each user of each vault, averaged over ten seconds.",
)
@click.option("--vault", type=PATH, help="Serve only this vault. Default: all that have a token.")
@json_option
def serve_command(host: str, port: int, max_body: int, rate: float, vault: Path | None) -> None:
    """Take in sessions over HTTP, from agents that leave no local log.

    Clients need a token from `vaultlearn token add`. /openapi.json describes the routes.
    """
    try:
        import uvicorn

        from vaultlearn.server.http import create_app
    except ImportError as error:
        raise VaultlearnError(
            f"`serve` needs {error.name}, which is not installed.",
            "Install vaultlearn with its extra, from a clone: uv tool install '.[serve]'",
        ) from None
    reporter = TerminalReporter()
    app = create_app(reporter, max_body, rate, str(open_workspace(vault).root) if vault else None)
    listener = _listen(host, port)
    address, port = listener.getsockname()[:2]
    if not TokenStore().grants():
        reporter.warn("No client has a token yet. Make one: vaultlearn token add NAME")
    if not ipaddress.ip_address(address).is_loopback:
        reporter.warn("Other machines can connect, and the traffic is not encrypted. Put a TLS proxy in front.")
    url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
    # On one line, since the command goes on running.
    click.echo(json.dumps({"url": url}) if wants_json() else f"Listening on {url}. Stop with Ctrl-C.")
    uvicorn.Server(uvicorn.Config(app, log_level="warning", server_header=False)).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise VaultlearnError(
            f"Can't listen on {host}:{port}: {error.strerror}.", "Try another --port or --host."
        ) from None
    # asyncio sets this only on sockets that it made itself, and without it every reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@command("add")
@click.argument("user")
def add_token(user: str) -> None:
    """Make a token for USER and this vault. It is shown once."""
    token, grant = TokenStore().issue(open_vault().root, user)
    say_json({"token": token, **msgspec.structs.asdict(grant)})
    say(token)
    say(f"That is token {grant.id}, for {user}. Only its hash is kept, so copy it now.", err=True)


@command("list")
def list_tokens() -> None:
    """List this vault's tokens."""
    say_json(grants := TokenStore().grants(open_vault().root))
    rows = [f"{grant.id}  {times.day(grant.created)}  {grant.user}" for grant in grants]
    say("\n".join(rows) or "This vault has no tokens. Make one: vaultlearn token add NAME")


@command("revoke")
@click.argument("token_id", metavar="ID")
def revoke_token(token_id: str) -> None:
    """Revoke a token. A running server refuses it at once."""
    say_json(grant := TokenStore().revoke(open_vault().root, token_id))
    say(f"Revoked the token {grant.id} of {grant.user}.")


@click.group("token", commands=[add_token, list_tokens, revoke_token])
def token_command() -> None:
    """Manage the tokens that clients of `serve` use."""


@click.command("mcp")
@click.option("--project", metavar="NAME", help="Whose lessons to serve. Default: the project that it is started in.")
@vault_option
def mcp_command(project: str | None) -> None:
    """Serve the library to an agent over MCP, on stdio.

    The agent can recall lessons, read a note, propose a lesson, and report that one helped or harmed.
    Register it like this: claude mcp add --scope user vaultlearn -- vaultlearn mcp
    """
    from vaultlearn.review.remember import scope_at
    from vaultlearn.server.mcp import build_server

    with open_workspace(named_vault()) as workspace:
        project = project or scope_at(workspace, Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd()))
    build_server(workspace.root, project).run("stdio")
