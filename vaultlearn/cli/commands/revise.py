from functools import partial
from pathlib import Path

import click

from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.verdicts import dry_run_option, give_verdicts, reason_option
from vaultlearn.model.lesson import PropertyValue
from vaultlearn.workflows.reviewing.revise import STANDINGS, revise


@click.command("revise")
@click.argument("lesson_id", metavar="ID")
@click.option("--statement", metavar="TEXT", help="New wording: what agents get.")
@click.option("--when", metavar="TEXT", help="New trigger, such as 'running tests'. Empty removes it.")
@click.option("--scope", multiple=True, metavar="PROJECT", help="New scope; repeat for each project. '*' is all.")
@click.option("--standing", type=click.Choice(STANDINGS, case_sensitive=False), help="New standing.")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="Set another property. NAME= removes it.")
@reason_option
@dry_run_option
@common_options
def command(
    lesson_id: str,
    statement: str | None,
    when: str | None,
    scope: tuple[str, ...],
    standing: str | None,
    settings: tuple[str, ...],
    reason: str,
    dry_run: bool,
    vault: Path | None,
    as_json: bool,
) -> None:
    """Change a lesson's wording, trigger, scope or standing.

    It is one commit, with your reason and the old and new values in its message.
    """
    if statement is None and when is None and not (scope or standing or settings):
        raise click.UsageError("Say what to change: --statement, --when, --scope, --standing or --set.")
    verdict = partial(
        revise,
        workspace_at(vault),
        reason=reason,
        statement=statement,
        when=when,
        scope=scope or None,
        standing=standing,
        properties=dict(map(_parse_setting, settings)),
        dry_run=dry_run,
    )
    give_verdicts([lesson_id], verdict, as_json)


def _parse_setting(setting: str) -> tuple[str, PropertyValue | None]:
    name, equals, value = (part.strip() for part in setting.partition("="))
    if not equals:
        raise click.BadParameter(f"{setting!r} is not NAME=VALUE.", param_hint="--set")
    return name, {"true": True, "false": False, "": None}.get(value.lower(), value)
