"""A small invented history, and ways to look at the vault that it gives."""

from tests.support.logs import ran, replied, said, write_log
from vaultlearn.model.lesson import STATUSES

UV = "Never use pip in this repo, always use uv."
CHANGESET = "add a changeset"


def teach(logs, text, days, **options):
    """One session a day in which the person says `text`."""
    for day in days:
        steps = [said(f"Fix the rounding in invoice {day}"), ran("pip install rich"), said(text), replied("Done.")]
        write_log(logs, f"{''.join(filter(str.isalpha, text))[:12]}-{day}", day, steps, **options)
    return logs


def lesson_about(cli, word, *statuses):
    """The one lesson that quotes `word`, in any status unless some are given."""
    options = [part for status in statuses or STATUSES for part in ("--status", status)]
    [lesson] = [each for each in cli.json("list", *options) if any(word in e["quote"] for e in each["evidence"])]
    return lesson


def contents(folder):
    """Every file's bytes, but for git's own."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def edit(path, old, new):
    text = path.read_bytes().decode()
    assert old in text
    path.write_bytes(text.replace(old, new, 1).encode())
