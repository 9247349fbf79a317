"""The commands that connect an agent: `install`, `uninstall`, `hook` and `skill`."""

import difflib
from pathlib import Path

import click

from vaultlearn.agents.registry import AGENTS, HOOKS
from vaultlearn.cli.options import command, dry_run_option, flag, one_of, open_vault
from vaultlearn.cli.output import say, say_diff, say_json
from vaultlearn.delivery.install import HookFile, install, settings_file
from vaultlearn.hooks.main import main as answer_hook
from vaultlearn.judge.run import install_skill, skill_text
from vaultlearn.model.lesson import FileChange
from vaultlearn.text.redact import redact

agent_argument = click.argument("agent", type=one_of(list(HOOKS)), metavar="AGENT")
project_option = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Use this project's settings, not those for all your projects.",
)


def _say_edit(agent: str, edit: FileChange, dry_run: bool, *, if_changed: str, if_not: str) -> None:
    before, after = ((content or b"").decode().splitlines() for content in (edit.before, edit.after))
    lines = difflib.unified_diff(before, after, edit.path, edit.path, lineterm="", n=1)
    changed, diff = edit.before != edit.after, redact("\n".join(lines))  # the lines around ours may hold a key
    say_json({"agent": agent, "path": edit.path, "changed": changed, "dry_run": dry_run, "diff": diff})
    say_diff(diff)
    say(if_not if not changed else "This was a dry run: nothing was changed." if dry_run else if_changed)


@command("install")
@agent_argument
@project_option
@dry_run_option
def install_command(agent: str, project: Path | None, dry_run: bool) -> None:
    """Have an agent get your promoted lessons.

    AGENT is claude, codex, gemini, cursor, opencode or pi. Adds hooks to the agent's settings, or a small plugin
    for OpenCode and Pi, and prints the change. Your other settings stay as they are, and it is safe to repeat.
    """
    edit = install(open_vault(), agent, project, dry_run=dry_run)
    where = f"for {AGENTS[agent].title}, in {edit.path}."
    installed = f"Installed {where}\n{HOOKS[agent].trust_step}"
    _say_edit(agent, edit, dry_run, if_changed=installed, if_not=f"Already installed {where}")


@command("uninstall")
@agent_argument
@project_option
@dry_run_option
def uninstall_command(agent: str, project: Path | None, dry_run: bool) -> None:
    """Take vaultlearn out of an agent's settings.

    AGENT is claude, codex, gemini, cursor, opencode or pi. The file goes back to what it was, with any changes
    that you have made since. The vault is not touched, and needn't exist.
    """
    edit = HookFile(agent, settings_file(agent, project)).remove_hooks(dry_run=dry_run)
    absent = f"Not installed for {AGENTS[agent].title}: there is nothing of vaultlearn's in {edit.path}."
    _say_edit(agent, edit, dry_run, if_changed=f"Uninstalled from {AGENTS[agent].title}.", if_not=absent)


@click.command("hook")
@click.argument("agent")
@click.option("--vault", default="", metavar="PATH", help="The vault. Default: as for the other commands.")
@click.option("--home", default="", metavar="PATH", help="Stands in for $VAULTLEARN_HOME, which the agent may lack.")
@flag("--json", expose_value=False, help="Changes nothing: the answer is always JSON.")
def hook_command(agent: str, vault: str, home: str) -> None:
    """Answer one event of an agent. The agent runs this.

    Reads the event from stdin, and prints lessons or a guard's refusal in the agent's own form. On any fault it
    prints no answer and exits 0, so that the agent goes on; `vaultlearn doctor` shows the fault.
    """
    answer_hook([agent, "--vault", vault, "--home", home])


@command("skill")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), required=False)
def skill_command(folder: Path | None) -> None:
    """Give your agent the skill that answers `sync --llm files`.

    FOLDER is where the agent keeps its skills: ~/.claude/skills for Claude Code, or ~/.agents/skills for Codex,
    Gemini CLI, OpenCode and Pi. Without one, the skill is printed. It serves every vault.
    """
    path = install_skill(folder) if folder else None
    say_json({"path": path, "text": skill_text()})
    say(f"Wrote {path}\nNow ask your agent to judge your logs for vaultlearn.\n" if path else skill_text(), nl=False)
