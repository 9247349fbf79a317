"""The options that commands share, and the vault that they name."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from vaultlearn.cli.output import TerminalReporter
from vaultlearn.workspace.workspace import Workspace, open_workspace

PATH = click.Path(path_type=Path)


def _keep(context: click.Context, option: click.Parameter, value: object) -> None:
    context.meta[str(option.name)] = value


flag = partial(click.option, is_flag=True)
option_with_default = partial(click.option, show_default=True)
dry_run_option = flag("--dry-run", help="Print the diff, and change nothing.")
json_option = flag("--json", expose_value=False, callback=_keep, help="Print the result as JSON.")
vault_option = click.option(
    "--vault",
    type=PATH,
    expose_value=False,
    callback=_keep,
    help="The vault. Default: $VAULTLEARN_VAULT, the vault around this folder, or your default one.",
)


def command(name: str, **settings: Any) -> Callable[[Callable[..., None]], click.Command]:
    """Like `click.command`, with `--vault` and `--json` added."""
    return lambda function: json_option(vault_option(click.command(name, **settings)(function)))


def one_of(choices: Iterable[str]) -> click.Choice[str]:
    return click.Choice(tuple(choices), case_sensitive=False)


def named_vault() -> Path | None:
    return click.get_current_context().meta.get("vault")


def open_vault() -> Workspace:
    """It stays open until the command ends."""
    return click.get_current_context().with_resource(open_workspace(named_vault(), TerminalReporter()))
