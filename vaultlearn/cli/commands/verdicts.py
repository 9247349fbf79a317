"""The commands that give one verdict on one lesson."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from vaultlearn.cli.options import command, dry_run_option, flag, one_of, open_vault, option_with_default
from vaultlearn.cli.output import may_ask, say, say_change, say_json, say_labelled
from vaultlearn.cli.views import lesson_json, scope_in_words
from vaultlearn.model.lesson import GLOBAL_SCOPE, SAID_KINDS, PropertyValue
from vaultlearn.review.amend import STANDINGS, merge, revise, supersede
from vaultlearn.review.promote import AlreadySaidError, promote
from vaultlearn.review.remember import Said, remember, scope_at
from vaultlearn.review.verdict import Outcome
from vaultlearn.review.withdraw import reject, retire, revert
from vaultlearn.workspace.projects import claim_name
from vaultlearn.workspace.workspace import Workspace

ids_argument = click.argument("lesson_ids", metavar="ID...", nargs=-1, required=True)
reason_option = click.option("--reason", default="", metavar="TEXT", help="Why. It is kept with the verdict.")


def give_verdicts(lesson_ids: Iterable[str], verdict: Callable[[str], Outcome]) -> None:
    """Reports each as it is given, so that a failure doesn't hide those before it."""
    outcomes = []
    try:
        for lesson_id in dict.fromkeys(lesson_ids):
            outcomes.append(verdict(lesson_id))
            say_outcome(outcomes[-1])
    finally:
        if outcomes:
            say_json(outcomes)


def say_outcome(outcome: Outcome) -> None:
    if outcome.message:
        say(outcome.message, fg="yellow")
    links = [f"Linked to {path}" for path in outcome.related if not outcome.diff]
    say_change(f"{outcome.id}  {outcome.summary}", outcome.commit, outcome.diff, [*links, *outcome.remarks])
    if outcome.diff:
        say(f"{outcome.id}: a dry run, so nothing was changed.", err=True)


def promote_or_merge(workspace: Workspace, promote: Callable[..., Outcome], lesson_id: str) -> Outcome:
    """At a terminal: asks first if the library seems to say the same."""
    try:
        return promote(lesson_id, stop_at_twin=True)
    except AlreadySaidError as found:
        say(found.problem, fg="yellow")
        twin = found.twin
    if click.confirm("Merge it into that lesson instead?", default=True):
        return merge(workspace, lesson_id, twin.id)
    return promote(lesson_id)


@command("promote")
@ids_argument
@click.option("--statement", metavar="TEXT", help="Reword the lesson as you promote it. For one ID.")
@flag("--personal", help="Deliver it to your agents, but never commit it.")
@click.option("--branch", metavar="NAME", help="Commit on this branch, for review, and stay on the current one.")
@dry_run_option
def promote_command(
    lesson_ids: tuple[str, ...], statement: str | None, personal: bool, branch: str | None, dry_run: bool
) -> None:
    """Move candidates to the library, one commit each.

    The note is rendered through its kind's template, linked with related notes and listed in the indexes.
    Your staged and unstaged work stays out of the commit, and nothing is pushed. If the library seems to say
    the same already, you are offered a merge.
    """
    if statement is not None and len(lesson_ids) > 1:
        raise click.UsageError("--statement words one lesson, so give one ID.")
    workspace = open_vault()
    verdict = partial(promote, workspace, statement=statement, personal=personal, branch=branch, dry_run=dry_run)
    offers_merge = may_ask() and not (dry_run or branch)
    give_verdicts(lesson_ids, partial(promote_or_merge, workspace, verdict) if offers_merge else verdict)


@command("reject")
@ids_argument
@reason_option
@dry_run_option
def reject_command(lesson_ids: tuple[str, ...], reason: str, dry_run: bool) -> None:
    """Archive candidates, so that they don't come back.

    Later rewordings of a rejected lesson are filed with it, out of the inbox. To change your mind, promote it,
    or move its note out of the archive.
    """
    give_verdicts(lesson_ids, partial(reject, open_vault(), reason=reason, dry_run=dry_run))


@command("merge")
@ids_argument
@click.option("--into", required=True, metavar="ID", help="The lesson to keep.")
@reason_option
@dry_run_option
def merge_command(lesson_ids: tuple[str, ...], into: str, reason: str, dry_run: bool) -> None:
    """Fold lessons into another that says the same.

    The other keeps its wording, and gains their quotes, sessions and projects. Their ids lead to it from then on.
    """
    give_verdicts(lesson_ids, partial(merge, open_vault(), into=into, reason=reason, dry_run=dry_run))


@command("revert")
@ids_argument
@reason_option
@dry_run_option
def revert_command(lesson_ids: tuple[str, ...], reason: str, dry_run: bool) -> None:
    """Take promoted lessons back to the inbox, one commit each.

    The note keeps your edits, and its backlinks and index lines are removed. It is a new commit, planned from
    today's files, so it works however many promotions came after. It also undoes a rejection or a merge.
    """
    give_verdicts(lesson_ids, partial(revert, open_vault(), reason=reason, dry_run=dry_run))


@command("retire")
@ids_argument
@click.option("--superseded-by", default="", metavar="ID", help="The promoted lesson that takes its place.")
@flag("--promote", "promoting", help="First promote the lesson named by --superseded-by.")
@reason_option
@dry_run_option
def retire_command(
    lesson_ids: tuple[str, ...], superseded_by: str, promoting: bool, reason: str, dry_run: bool
) -> None:
    """Stop delivering lessons, and keep their notes in the library.

    Each is one commit. The note is marked, and links to it still work. To bring it back, promote it again.
    """
    if promoting and (dry_run or not superseded_by):
        raise click.UsageError("--promote needs --superseded-by, and can't be a dry run.")
    verdict = supersede if promoting else partial(retire, dry_run=dry_run)
    give_verdicts(lesson_ids, partial(verdict, open_vault(), superseded_by=superseded_by, reason=reason))


@command("revise")
@click.argument("lesson_id", metavar="ID")
@click.option("--statement", metavar="TEXT", help="New wording: what agents get.")
@click.option("--when", metavar="TEXT", help="New trigger, such as 'running tests'. Empty removes it.")
@click.option("--scope", multiple=True, metavar="PROJECT", help="New scope; repeat for each project. '*' is all.")
@click.option("--standing", type=one_of(STANDINGS), help="New standing.")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="Set another property. NAME= removes it.")
@reason_option
@dry_run_option
def revise_command(lesson_id: str, scope: tuple[str, ...], settings: tuple[str, ...], **options: Any) -> None:
    """Change a lesson's wording, trigger, scope or standing.

    It is one commit, with your reason and the old and new values in its message.
    """
    if not (scope or settings) and all(options[name] is None for name in ("statement", "when", "standing")):
        raise click.UsageError("Say what to change: --statement, --when, --scope, --standing or --set.")
    properties = dict(map(_parse_setting, settings))
    give_verdicts([lesson_id], partial(revise, open_vault(), scope=scope or None, properties=properties, **options))


def _parse_setting(setting: str) -> tuple[str, PropertyValue | None]:
    name, equals, value = (part.strip() for part in setting.partition("="))
    if not equals:
        raise click.BadParameter(f"{setting!r} is not NAME=VALUE.", param_hint="--set")
    return name, {"true": True, "false": False, "": None}.get(value.lower(), value)


@command("remember")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--project", metavar="NAME", help="The project that it holds in. Default: the one you are in, if any.")
@flag("--global", "everywhere", help="It holds in every project.")
@option_with_default("--kind", type=one_of([*sorted(SAID_KINDS), "decision", "discovery"]), default="correction")
@click.option("--when", default="", metavar="TEXT", help='When it applies, such as "running tests".')
@click.option("--path", "paths", multiple=True, metavar="GLOB", help="The files that it is about. Repeatable.")
@flag("--avoid", help="It describes something that went wrong, not something to do.")
def remember_command(words: tuple[str, ...], project: str | None, everywhere: bool, **details: Any) -> None:
    """File a lesson by hand, ready to promote.

    If a lesson already says the same, your words join that one.
    """
    if project and everywhere:
        raise click.UsageError("Give --project or --global, not both.")
    workspace = open_vault()
    scope = GLOBAL_SCOPE if everywhere else project or scope_at(workspace, Path.cwd())
    if not project and scope != GLOBAL_SCOPE:
        claim_name(workspace, Path.cwd())
    filed = remember(workspace, Said(" ".join(words), scope, **details))
    lesson, verb = filed.lesson, "Filed" if filed.is_new else "Added to a lesson that says it"
    say_json(lesson_json(lesson) | {"new": filed.is_new})
    say_labelled(f"{lesson.id}  ", f"{verb}, for {scope_in_words(lesson)}: {lesson.statement}")
    if lesson.status == "promoted":
        say(f"It is already promoted. To reword it: vaultlearn revise {lesson.id}")
    else:
        say(f"Next: vaultlearn promote {lesson.id}")
