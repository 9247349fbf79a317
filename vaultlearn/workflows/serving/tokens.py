"""`token`: who may use the HTTP intake, and for which vault."""

import re

from vaultlearn.config.folders import user_config_path
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.tokens import Grant, TokenStore
from vaultlearn.workflows.workspace import Workspace


def token_store() -> TokenStore:
    return TokenStore(user_config_path().with_name("tokens.jsonl"))


def issue_token(workspace: Workspace, user: str) -> tuple[str, Grant]:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", user):
        raise VaultlearnError(f"{user!r} can't name a user.", "Use up to 64 letters, digits, dots, `@`, `_` and `-`.")
    return token_store().issue(workspace.root, user)


def list_tokens(workspace: Workspace) -> list[Grant]:
    return [grant for grant in token_store().grants() if grant.vault == str(workspace.root)]


def revoke_token(workspace: Workspace, token_id: str) -> Grant:
    for grant in list_tokens(workspace):
        if grant.id == token_id:
            token_store().revoke(grant)
            return grant
    raise VaultlearnError(f"This vault has no token `{token_id}`.", "See the ids with `vaultlearn token list`.")
