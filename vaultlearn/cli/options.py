"""The options that every command takes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from vaultlearn.cli.output import TerminalReporter
from vaultlearn.workflows.workspace import Workspace, open_workspace

Function = TypeVar("Function", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
vault_option = click.option(
    "--vault",
    type=click.Path(path_type=Path),
    help="The vault. Default: $VAULTLEARN_VAULT, the vault around this folder, or your default one.",
)


def common_options(function: Function) -> Function:
    """Adds the parameters `vault` and `as_json`."""
    return vault_option(json_option(function))


def workspace_at(vault: Path | None) -> Workspace:
    """Opens the vault until the command ends."""
    return click.get_current_context().with_resource(open_workspace(vault, TerminalReporter()))
