from pathlib import Path

import click
import msgspec

from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import say, say_json
from vaultlearn.model import moments
from vaultlearn.workflows.serving.tokens import issue_token, list_tokens, revoke_token


@click.group("token")
def command() -> None:
    """Manage the tokens that clients of `serve` use."""


@command.command("add")
@click.argument("user")
@common_options
def add(user: str, vault: Path | None, as_json: bool) -> None:
    """Make a token for USER and this vault. It is shown once."""
    workspace = workspace_at(vault)
    token, grant = issue_token(workspace, user)
    if as_json:
        say_json({"token": token, **msgspec.structs.asdict(grant)})
    else:
        say(token)
        workspace.reporter.notice(f"That is token {grant.id}, for {user}. Only its hash is kept, so copy it now.")


@command.command("list")
@common_options
def list_(vault: Path | None, as_json: bool) -> None:
    """List this vault's tokens."""
    grants = list_tokens(workspace_at(vault))
    if as_json:
        say_json(grants)
    else:
        rows = [f"{grant.id}  {moments.day(grant.created)}  {grant.user}" for grant in grants]
        say("\n".join(rows) or "This vault has no tokens. Make one: vaultlearn token add NAME")


@command.command("revoke")
@click.argument("token_id", metavar="ID")
@common_options
def revoke(token_id: str, vault: Path | None, as_json: bool) -> None:
    """Revoke a token. A running server refuses it at once."""
    grant = revoke_token(workspace_at(vault), token_id)
    if as_json:
        say_json(grant)
    else:
        say(f"Revoked the token {grant.id} of {grant.user}.")
