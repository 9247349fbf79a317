"""The inbox: a note that leads with what is new, and the Bases that show the lessons as tables."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence

import yaml

from vaultlearn.config.settings import Folders
from vaultlearn.model.lesson import Lesson
from vaultlearn.model.reporting import Headline, InboxSummary
from vaultlearn.text import inert
from vaultlearn.text.terminal import counted
from vaultlearn.text.words import words
from vaultlearn.vault.catalog import surplus_discoveries
from vaultlearn.vault.library import INBOX_NAME, outdated

LinkFromInbox = Callable[[str, str], str]  # a path and a label -> a link

# What the person writes below this line is theirs.
END_MARK = "<!-- Each sync rewrites everything above this line. -->"
MAX_HEADLINES = 5
MAX_DECISIONS = 5
MAX_CHORES = 12
BASES = ("Inbox.base", "Projects.base", "Discoveries.base")

_HOW_TO = (
    "Run `vaultlearn review`, or open a note and set its `status` to `approved` or `rejected`. "
    "Reword the first paragraph as you like: it is what your agents will be told."
)


def summarise(inbox: Sequence[Lesson], everything: Iterable[Lesson], folders: Folders) -> InboxSummary:
    waiting = [lesson for lesson in inbox if not lesson.is_chore]
    ready = [lesson for lesson in waiting if lesson.status == "ready"]
    best = (ready or waiting)[:MAX_HEADLINES]
    top = tuple(Headline(each.id, each.kind, each.status, each.statement, each.sessions) for each in best)
    path = f"{folders.workshop}/{INBOX_NAME}"
    return InboxSummary(path, len(ready), len(waiting) - len(ready), top, len(outdated(everything)))


def render_inbox(
    lessons: Sequence[Lesson], news: Collection[str], size: int, link: LinkFromInbox, folder: str, current: str
) -> str:
    """`lessons` are best first. Keeps what `current`, the note as it stands, has below the end mark."""
    chores = [lesson for lesson in lessons if lesson.is_chore]
    others = [lesson for lesson in lessons if not lesson.is_chore]
    new = [lesson for lesson in others if lesson.id in news]
    new = new if len(new) < len(others) else []  # at first all of it is
    surplus = {lesson.id for lesson in surplus_discoveries([*new, *(each for each in others if each not in new)])}
    new = [lesson for lesson in new if lesson.id not in surplus][:size]
    rest = [lesson for lesson in others if lesson not in new and lesson.id not in surplus]
    decisions = [lesson for lesson in rest if lesson.kind == "decision" and lesson.status == "seen"]
    decisions.sort(key=lambda lesson: (not lesson.needs_wording, lesson.last_seen))
    best = [lesson for lesson in rest if lesson.kind != "decision" or lesson.status == "ready"][:size]
    groups = {
        "New since you last looked": new,
        "Ready": [lesson for lesson in best if lesson.status == "ready"],
        "Decisions": decisions[::-1][:MAX_DECISIONS],
        "Not yet ready": [lesson for lesson in best if lesson.status == "seen"],
    }
    parts = ["# Inbox", _HOW_TO if lessons else "Nothing is waiting. Run `vaultlearn sync` after a day's work."]
    for heading, group in groups.items():
        if group:
            parts += [f"## {heading}", "\n".join(_entry(lesson, link, group is new) for lesson in group)]
    if chores:
        listed = " · ".join(link(lesson.path, "") for lesson in chores[:MAX_CHORES])
        parts.append(
            f"> [!note]- {counted(len(chores), 'chore')}: everyday requests, which can become skills\n> {listed}"
        )
    if lessons:
        hidden = len(others) - sum(map(len, groups.values()))
        more = f"{counted(hidden, 'more candidate')} in `vaultlearn list`. " if hidden else ""
        parts.append(f"{more}As tables: {', '.join(link(f'{folder}/{name}', name) for name in BASES)}.")
    return "\n\n".join([*parts, END_MARK]) + (current.partition(END_MARK)[2] or "\n")


def render_base(name: str, folders: Folders) -> str:
    places = (folders.workshop, folders.archive, folders.library)
    workshop, archive, library = (f"file.inFolder({json.dumps(place, ensure_ascii=False)})" for place in places)
    filters: list[object]
    if name == "Inbox.base":
        filters = [workshop, 'file.hasProperty("kind")']
        views = [
            _table("Ready", _any_of("status", "ready")),
            _table("Not yet ready", f"{_any_of('status', 'seen')} && !chore"),
            _table("Chores", f"{_any_of('status', 'seen')} && chore"),
            _table("Archive", archive, "status kind sessions"),
        ]
    elif name == "Projects.base":
        live = _any_of("status", "seen", "ready", "promoted")
        filters = [{"or": [workshop, library]}, live]
        by_project = {"groupBy": {"property": "projects", "direction": "ASC"}}
        views = [
            _table("By project", live, "kind status topics last-seen") | by_project,
            _table("Decision log", _any_of("kind", "decision"), "projects status first-seen"),
        ]
    else:
        filters = [{"or": [workshop, library]}, _any_of("kind", "discovery", "recovery")]
        views = [
            _table("Validated", _any_of("status", "ready", "promoted"), "status projects topics cost error score"),
            _table("Found once", _any_of("status", "seen")),
        ]
    return yaml.safe_dump({"filters": {"and": filters}, "views": views}, allow_unicode=True, sort_keys=False)


def _table(name: str, shown: str, columns: str = "status kind sessions projects topics score") -> dict[str, object]:
    """Sorted by its last column, highest first."""
    order = ["file.name", *columns.split()]
    sort = [{"property": order[-1], "direction": "DESC"}]
    return {"type": "table", "name": name, "filters": shown, "order": order, "sort": sort}


def _any_of(name: str, *values: str) -> str:
    """An editor may have turned the property into a list."""
    return f"list({name}).containsAny({', '.join(map(json.dumps, values))})"


def _entry(lesson: Lesson, link: LinkFromInbox, with_status: bool) -> str:
    facts = [
        "**ready**" if with_status and lesson.status == "ready" else "",
        lesson.kind,
        inert.prose(lesson.text_of("cost")) or counted(lesson.sessions, "session"),
        "needs wording" if lesson.needs_wording else "",
    ]
    line = " · ".join(filter(None, [f"- {link(lesson.path, '')}", *facts]))
    if not lesson.statement or words(lesson.statement) == words(lesson.title):
        return line
    return f"{line}\n  {inert.prose(lesson.statement)}"
