"""The two views of what waits for review: a note for any editor, and a table for Obsidian's Bases."""

import json
from collections.abc import Callable, Sequence

from vaultlearn.config.vault import Folders
from vaultlearn.model.lesson import Lesson
from vaultlearn.text import inert
from vaultlearn.text.terminal import counted

NOTE_NAME = "Inbox.md"
BASE_NAME = "Inbox.base"
# What the person writes below this line is theirs.
END_MARK = "<!-- Each sync rewrites everything above this line. -->"

_HOW_TO = (
    "Run `vaultlearn review`, or open a note and set its `status` to `approved` or `rejected`. "
    "Reword the first paragraph as you like: it is what your agents will be told."
)

_BASE = """\
filters:
  and:
    - {in_workshop}
    - file.hasProperty("kind")
views:
  - type: table
    name: Ready
    filters: 'list(status).contains("ready")'
{columns}
  - type: table
    name: Not yet ready
    filters: 'list(status).contains("seen")'
{columns}
  - type: table
    name: Archive
    filters: {in_archive}
    order: [file.name, status, kind, sessions]
"""
_COLUMNS = """\
    order: [file.name, status, kind, sessions, scope, score]
    sort:
      - property: score
        direction: DESC"""


def render_inbox(lessons: Sequence[Lesson], size: int, link: Callable[[str], str], current: str = "") -> str:
    """`lessons` are best first. Keeps what `current`, the note as it stands, has below the end mark."""
    shown = lessons[:size]
    parts = ["# Inbox", _HOW_TO if lessons else "Nothing is waiting. Run `vaultlearn sync` after a day's work."]
    for heading, status in (("Ready", "ready"), ("Not yet ready", "seen")):
        if entries := [_entry(lesson, link) for lesson in shown if lesson.status == status]:
            parts += [f"## {heading}", "\n".join(entries)]
    if hidden := len(lessons) - len(shown):
        parts.append(f"{counted(hidden, 'more candidate')} in `{BASE_NAME}` and `vaultlearn list`.")
    return "\n\n".join([*parts, END_MARK]) + (current.partition(END_MARK)[2] or "\n")


def render_base(folders: Folders) -> str:
    def in_folder(folder: str) -> str:
        return json.dumps(f"file.inFolder({json.dumps(folder, ensure_ascii=False)})", ensure_ascii=False)

    return _BASE.format(
        in_workshop=in_folder(folders.workshop), in_archive=in_folder(folders.archive), columns=_COLUMNS
    )


def _entry(lesson: Lesson, link: Callable[[str], str]) -> str:
    facts = [lesson.kind, counted(lesson.sessions, "session"), *(["needs wording"] if lesson.needs_wording else [])]
    line = f"- {link(lesson.path)} · {' · '.join(facts)}"
    if lesson.statement.rstrip(".").replace("`", "") in ("", lesson.title):
        return line
    return f"{line}\n  {inert.prose(lesson.statement)}"
