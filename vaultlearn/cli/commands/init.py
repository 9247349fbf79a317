from pathlib import Path

import click

from vaultlearn.cli.options import common_options
from vaultlearn.cli.output import TerminalReporter, say, say_json
from vaultlearn.workflows.init import init_vault


@click.command("init")
@click.argument("path", type=click.Path(path_type=Path), required=False)
@click.option("--git", "with_git", is_flag=True, help="Start a git repository in an existing vault that has none.")
@common_options
def command(path: Path | None, with_git: bool, vault: Path | None, as_json: bool) -> None:
    """Make a vault at PATH, or adopt the one that is there.

    A new vault gets a git repository. An existing one gets vaultlearn.toml and one new folder, and none of its
    notes is changed. No logs are read. It is safe to repeat.
    """
    root = path or vault
    if root is None:
        raise click.UsageError("Name the vault's folder, for example: vaultlearn init ~/lessons")
    result = init_vault(root, TerminalReporter(), with_git=with_git)
    if as_json:
        say_json(result)
        return
    verb = "Adopted" if result.adopted else "Made" if result.created else "Checked"
    say(f"{verb} the vault at {result.vault}.", bold=True)
    say(f"Candidates go to {result.workshop}/, and promoted lessons to {result.library}/.")
    for remark in result.remarks:
        say(remark)
    say("Next: vaultlearn sync")
