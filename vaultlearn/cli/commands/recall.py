import sys
from pathlib import Path

import click

from vaultlearn.cli.options import command, open_vault, option_with_default
from vaultlearn.cli.output import say, say_json
from vaultlearn.cli.views import lesson_json
from vaultlearn.delivery.recall import LIMIT, MAX_TASK_CHARACTERS, TOKENS, as_context, recall
from vaultlearn.text.decoding import decode_text


@command("recall")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option(
    "--project",
    metavar="PROJECT",
    help="A project's name, origin or folder. Default: the one you are in, or all if the vault doesn't know it.",
)
@option_with_default("--limit", type=click.IntRange(1), default=LIMIT, help="The most lessons to give.")
@option_with_default("--tokens", type=click.IntRange(1), default=TOKENS, help="The most that they may take.")
def recall_command(words: tuple[str, ...], project: str | None, limit: int, tokens: int) -> None:
    """Find the promoted lessons that fit a task.

    TEXT is the task, a question or an error message; - reads it from stdin. Prints nothing when nothing fits.
    """
    task = " ".join(words)
    if task == "-":  # of an endless input, only enough to show that it is too long
        task = decode_text(sys.stdin.buffer.read(4 * MAX_TASK_CHARACTERS + 4), "replace")
    found = recall(open_vault(), task, project, folder=Path.cwd(), limit=limit, tokens=tokens)
    say_json(
        lesson_json(lesson) | {"relevance": relevance, "why": why, "avoid": lesson.is_warning}
        for lesson, relevance, why, _ in found
    )
    say(as_context(found) or "No promoted lesson fits.", err=not found)
