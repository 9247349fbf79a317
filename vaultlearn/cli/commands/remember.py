from pathlib import Path

import click

from vaultlearn.cli.lesson_views import lesson_json
from vaultlearn.cli.options import common_options, workspace_at
from vaultlearn.cli.output import say, say_json
from vaultlearn.model.lesson import GLOBAL_SCOPE, SAID_KINDS, Kind
from vaultlearn.workflows.reviewing.remember import Filed, Said, remember, scope_at


@click.command("remember")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--project", metavar="NAME", help="The project that it holds in. Default: the one you are in, if any.")
@click.option("--global", "everywhere", is_flag=True, help="It holds in every project.")
@click.option(
    "--kind", type=click.Choice(sorted(SAID_KINDS), case_sensitive=False), default="correction", show_default=True
)
@click.option("--when", default="", metavar="TEXT", help='When it applies, such as "running tests".')
@click.option("--path", "paths", multiple=True, metavar="GLOB", help="The files that it is about. Repeatable.")
@click.option("--avoid", is_flag=True, help="It describes something that went wrong, not something to do.")
@common_options
def command(
    words: tuple[str, ...],
    project: str | None,
    everywhere: bool,
    kind: Kind,
    when: str,
    paths: tuple[str, ...],
    avoid: bool,
    vault: Path | None,
    as_json: bool,
) -> None:
    """File a lesson by hand, ready to promote.

    If a lesson already says the same, your words join that one.
    """
    if project and everywhere:
        raise click.UsageError("Give --project or --global, not both.")
    workspace = workspace_at(vault)
    scope = GLOBAL_SCOPE if everywhere else project or scope_at(workspace, Path.cwd())
    filed = remember(workspace, Said(" ".join(words), scope, kind, when, paths, avoid))
    if as_json:
        say_json(lesson_json(filed.lesson) | {"new": filed.is_new})
    else:
        _say_filed(filed)


def _say_filed(filed: Filed) -> None:
    lesson = filed.lesson
    scope = "every project" if GLOBAL_SCOPE in lesson.scope else ", ".join(lesson.scope)
    say(f"{lesson.id}  ", nl=False, bold=True)
    say(f"{'Filed' if filed.is_new else 'Added to a lesson that says it'}, for {scope}: {lesson.statement}")
    if lesson.status == "promoted":
        say(f"It is already promoted. To reword it: vaultlearn revise {lesson.id}")
    else:
        say(f"Next: vaultlearn promote {lesson.id}")
