import ipaddress
import socket
from pathlib import Path

import click

from vaultlearn.cli.options import json_option, workspace_at
from vaultlearn.cli.output import TerminalReporter, say, say_json_line
from vaultlearn.errors import VaultlearnError
from vaultlearn.workflows.serving.tokens import token_store


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8377, show_default=True, help="0 picks a free one.")
@click.option("--max-body", type=click.IntRange(1), default=4 << 20, show_default=True, help="Bytes in a request.")
@click.option(
    "--rate",
    type=click.FloatRange(0, min_open=True),
    default=20,
    show_default=True,
    help="Requests a second for each user of each vault, averaged over ten seconds.",
)
@click.option("--vault", type=click.Path(path_type=Path), help="Serve only this vault. Default: all that have a token.")
@json_option
def command(host: str, port: int, max_body: int, rate: float, vault: Path | None, as_json: bool) -> None:
    """Take in sessions over HTTP, from agents that leave no local log.

    Clients need a token from `vaultlearn token add`. /openapi.json describes the routes.
    """
    try:
        import uvicorn

        from vaultlearn.server.http.app import create_app
        from vaultlearn.server.http.gate import Limits
    except ImportError as error:
        raise VaultlearnError(
            f"`serve` needs {error.name}, which is not installed.",
            "Install vaultlearn with its extra, from a clone: uv tool install '.[serve]'",
        ) from None
    reporter = TerminalReporter()
    app = create_app(Limits(max_body, rate), reporter, str(workspace_at(vault).root) if vault else None)
    listener = _listen(host, port)
    address, port = listener.getsockname()[:2]
    if not token_store().grants():
        reporter.warn("No client has a token yet. Make one: vaultlearn token add NAME")
    if not ipaddress.ip_address(address).is_loopback:
        reporter.warn("Other machines can connect, and the traffic is not encrypted. Put a TLS proxy in front.")
    url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
    if as_json:
        say_json_line({"url": url})
    else:
        say(f"Listening on {url}. Stop with Ctrl-C.")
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
