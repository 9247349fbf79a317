import json
from collections import Counter
from pathlib import Path

import click

from vaultlearn.cli.options import PATH, command, flag, one_of, open_vault, option_with_default
from vaultlearn.cli.output import say, say_diff, say_json
from vaultlearn.config.settings import AGENT_NAMES, AgentName
from vaultlearn.datasets.export import DATASET_KINDS, TEST_SHARE, DatasetKind, dataset
from vaultlearn.delivery.export.run import Export, View, export, home_export, project_export
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import FileChange, Plan
from vaultlearn.text.terminal import counted
from vaultlearn.workspace.apply import plan_diff
from vaultlearn.workspace.workspace import Workspace

HELP: dict[View, str] = {
    "rules": """Keep a block of lessons in AGENTS.md, CLAUDE.md or GEMINI.md.

        Writes at the root of the project around FOLDER (default: here), into the files that it already has.
        Lessons with `paths` become rule files for Claude Code and Cursor. Nothing outside the block changes.""",
    "skills": """Write procedures and requests as Agent Skills.

        Writes .agents/skills and .claude/skills at the root of the project around FOLDER (default: here).
        A skill that commits, pushes, deploys or deletes runs only when you ask for it.""",
    "agents": """Write a Claude Code sub-agent for each cluster of lessons.

        Lessons about one kind of work, such as tests or releases, go into .claude/agents in the project around
        FOLDER (default: here), with a line that routes that work there. A sub-agent of your own gets a block.""",
}


@command("dataset")
@click.option("--kind", type=one_of(DATASET_KINDS), required=True, help="See above.")
@click.option("--split", type=one_of(("train", "test")), help="Only this split's records.")
@option_with_default(
    "--test-share",
    type=click.FloatRange(0, 1),
    default=TEST_SHARE,
    metavar="SHARE",
    help="The share of sessions in the test split.",
)
@click.option("--project", default="", metavar="NAME", help="Only this project's records.")
@flag("--native-tools", help="Give calls as `tool_calls`, for chat templates that show them.")
def export_dataset(kind: DatasetKind, split: str | None, test_share: float, project: str, native_tools: bool) -> None:
    """Print training data for TRL, as JSON Lines.

    \b
    sft         conversations from sessions that ended well
    preference  a rejected action against the corrected one
    unpaired    single turns, labelled good or bad by what came next
    revision    a wrong step, a reflection, then the path that worked
    verdicts    your reviews: what to keep, merge and drop

    Records are redacted, say where they came from, and are split by session. --json changes nothing.
    """
    workspace = open_vault()
    counts: Counter[object] = Counter()
    for record in dataset(workspace, kind, project=project, test_share=test_share, native_tools=native_tools):
        if split in (None, record["split"]):
            counts[record["split"]] += 1
            click.echo(json.dumps(record))
    advice = "" if counts else f" They come from {'reviewed lessons' if kind == 'verdicts' else 'synced sessions'}."
    summary = f"{counted(counts.total(), f'{kind} record')}: {counts['train']:,} train, {counts['test']:,} test."
    workspace.reporter.notice(summary + advice)


def _view_command(view: View) -> click.Command:
    @command(view, help=HELP[view])
    @click.argument("folder", type=PATH, required=False)
    @click.option("--project", default="", metavar="NAME", help="Whose lessons to write. Default: the folder's.")
    @click.option(
        "--agent",
        "agents",
        type=one_of(("claude",) if view == "agents" else AGENT_NAMES),
        multiple=True,
        help="Write the files that this agent reads. Repeatable.",
    )
    @flag("--user", help="Write your global lessons to the agents' folders in your home.")
    @flag("--check", help="Write nothing, and exit 1 if a file is out of step.")
    @flag("--dry-run", help="Write nothing, and print the diff.")
    @flag("--force", help="Overwrite generated files that you edited, and another vault's lessons.")
    @flag("--remove", help="Take out what earlier exports wrote.")
    def export_view(
        folder: Path | None, project: str, agents: tuple[AgentName, ...], user: bool, **flags: bool
    ) -> None:
        if user and (folder or project):
            raise click.UsageError("--user takes no FOLDER and no --project.")
        workspace = open_vault()
        target = home_export(view, agents) if user else project_export(workspace, view, folder, project, agents)
        _export(workspace, target, **flags)

    return export_view


def _export(workspace: Workspace, target: Export, *, check: bool, dry_run: bool, force: bool, remove: bool) -> None:
    plan = export(workspace, target, write=not (check or dry_run), force=force, remove=remove)
    for remark in plan.remarks:
        workspace.reporter.notice(remark)
    changes = {change.path: _verb(change) for change in plan.changes.values()}
    diff = plan_diff(Plan(tuple(plan.changes.values())))
    held = {"root": target.root, "project": target.project, "lessons": sorted(plan.lessons), "files": plan.files}
    say_json(held | {"changes": changes, "edited": plan.edited, "remarks": plan.remarks, "diff": diff})
    if diff and (check or dry_run):
        say_diff(diff)
    else:
        for path, verb in changes.items():
            say(f"{verb:8} {path}")
        if plan.lessons:
            size = f"{counted(len(plan.lessons), 'lesson')} in {counted(len(plan.files), 'file')} at {target.root}"
            say(f"Exported {size}." if changes or plan.edited else f"Already in step: {size}.")
        elif not changes:
            no_lesson = f"No promoted lesson makes {target.view} here, so nothing was written."
            say("Nothing to remove." if remove else no_lesson)
    if plan.edited:
        raise VaultlearnError(
            f"Left as you edited them, and out of step: {', '.join(plan.edited)}.",
            "Move the edits to the lessons' notes. Then delete these files, or export again with --force.",
        )
    if check and changes:
        raise VaultlearnError(f"Out of step: {', '.join(changes)}.", f"Run: {target.command}")


def _verb(change: FileChange) -> str:
    return "created" if change.before is None else "removed" if change.after is None else "updated"


@click.group("export", commands=[export_dataset, *map(_view_command, HELP)])
def export_command() -> None:
    """Write lessons as rules, skills, sub-agents or training data."""
