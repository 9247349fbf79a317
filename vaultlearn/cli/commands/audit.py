from pathlib import Path

import click

from vaultlearn.cli.effect_views import say_diagnosis
from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import say, say_json
from vaultlearn.text.terminal import counted
from vaultlearn.workflows.measuring.audit import Audit, audit


@click.command("audit")
@click.argument("place", metavar="[PATH]", default=".", type=click.Path(path_type=Path))
@click.option("--all", "everything", is_flag=True, help="List every rule with its cost, not only those with a finding.")
@common_options
def command(place: Path, everything: bool, vault: Path | None, as_json: bool) -> None:
    """Check the rules that you wrote in AGENTS.md or CLAUDE.md against your logs.

    Shows which are ignored, which name a file or command that is gone, which contradict each other or what you have
    said since, and what each costs in tokens. PATH is a project's folder or one file; the default is the project
    that you are in. It changes nothing.
    """
    result = audit(workspace_at(vault), place)
    if as_json:
        say_json(result)
        return
    for rule in result.rules:
        if rule.diagnosis or everything:
            say(f"{rule.file}:{rule.line}  ", nl=False, bold=True)
            say(f"{rule.text}  ({counted(rule.tokens, 'token')})")
            for diagnosis in rule.diagnosis:
                say_diagnosis(diagnosis)
    _say_totals(result, everything)


def _say_totals(result: Audit, everything: bool) -> None:
    flagged = [rule for rule in result.rules if rule.diagnosis]
    if flagged or everything:
        say()
    for name, tokens in result.files.items():
        say(f"{name} costs about {counted(tokens, 'token')} in every session that loads it.")
    say(
        f"{len(flagged)} of {counted(len(result.rules), 'sentence')} with a finding, "
        f"checked against {counted(result.sessions, 'session')} of {result.project}."
    )
    if not result.sessions:
        say("Without sessions, no rule can show as ignored. Run: vaultlearn sync", err=True)
    elif not everything:
        say("For the cost of each: vaultlearn audit --all", err=True)
