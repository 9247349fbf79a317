import shlex
from itertools import groupby

import click

from vaultlearn.cli.options import command, dry_run_option, open_vault
from vaultlearn.cli.output import say, say_change, say_json, wants_json

SHOWN = 10


@command("links")
@click.argument("note", required=False)
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help="How many to give. Default: 10, or with --json 10 for each note.",
)
@click.option("--apply", "target", metavar="OTHER", help="Add a link from NOTE to this note, as one commit.")
@dry_run_option
def links_command(note: str | None, limit: int | None, target: str | None, dry_run: bool) -> None:
    """Suggest missing links between notes, with the reasons.

    NOTE is a note's name, its path, or a lesson's id. Without it, the whole vault is searched. Nothing is changed
    unless you pass --apply, which lists the link under the note's Related heading.
    """
    from vaultlearn.review.links import add_link, suggest_links  # networkx would slow `--help`

    if target is not None:
        if note is None:
            raise click.UsageError("--apply needs the NOTE that gets the link: vaultlearn links NOTE --apply OTHER")
        say_json(link := add_link(open_vault(), note, target, dry_run=dry_run))
        summary = f"Linked {link.source} to {link.to}" if link.added else f"{link.source} already links to {link.to}"
        say_change(summary, link.commit, link.diff, link.remarks)
        return
    if dry_run:
        raise click.UsageError("--dry-run goes with --apply.")
    say_json(suggestions := suggest_links(open_vault(), note, limit or (None if wants_json() else SHOWN)))
    for source, found in groupby(suggestions, lambda suggestion: suggestion.source):
        say(source, bold=True)
        for suggestion in found:
            say(f"  {suggestion.score:.2f}  -> {suggestion.to}")
            say(f"           {suggestion.why}", dim=True)
    if best := next(iter(suggestions), None):
        say(f"\nTo add the first: {shlex.join(['vaultlearn', 'links', best.source, '--apply', best.to])}")
    else:
        say("No links to suggest.")
