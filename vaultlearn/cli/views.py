"""A lesson as JSON, as a row of a list, and in full."""

import re
from collections import Counter
from collections.abc import Sequence

from vaultlearn.cli.output import line_width, prose_width, say, wrapped
from vaultlearn.model import times
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson, Sighting
from vaultlearn.text import inert
from vaultlearn.text.terminal import counted, one_line, shorten
from vaultlearn.vault.evidence import sample
from vaultlearn.vault.library import BRANCH
from vaultlearn.vault.note import LINKS_HEADING, TOPICS, as_shown, link_label
from vaultlearn.vault.sharing import TakenOut, best_quotes

_WORDS = {"person": "your words", "you": "reworded by you", "agent": "the agent's words", "judge": "a judge's words"}
_STATUS_COLOURS = {"ready": "green", "promoted": "blue", "approved": "blue"}


def lesson_json(lesson: Lesson) -> dict[str, object]:
    """The shape that scripts rely on: fields may be added, never changed or removed."""
    names = ("id", "kind", "status", "title", "statement", "needs_wording", "score", "scope", "sessions", "path")
    fields = {name: getattr(lesson, name) for name in (*names, "when", "first_seen", "last_seen", "worded_by")}
    quotes = [
        {"session": each.session, "at": each.at, "role": each.role, "quote": each.quote, "after": each.after}
        for each in lesson.evidence
    ]
    return {**fields, "evidence": quotes}


def scope_in_words(lesson: Lesson) -> str:
    return "every project" if GLOBAL_SCOPE in lesson.scope else ", ".join(lesson.scope)


def say_rows(lessons: Sequence[Lesson]) -> None:
    say(f"{'id':8}  {'status':8}  {'kind':10}  {'seen':>4}  statement", dim=True)
    for lesson in lessons:
        say(f"{lesson.id}  ", nl=False)
        say(f"{lesson.status:8}  ", nl=False, fg=_STATUS_COLOURS.get(lesson.status))
        wording = f"(needs wording) {lesson.statement}" if lesson.needs_wording else lesson.statement
        say(f"{lesson.kind:10}  {lesson.sessions:3}×  {shorten(wording, line_width() - 38)}")


def say_lesson(lesson: Lesson, quotes: int) -> None:
    say(wrapped(lesson.statement or lesson.title), bold=True)
    if lesson.needs_wording:
        say("This needs wording before it can be promoted: edit the note's first paragraph.", fg="yellow")
    if branch := lesson.text_of(BRANCH):
        say(f"This was promoted on the branch {branch}, and is delivered once you merge that.", fg="yellow")
    facts = (lesson.id, lesson.kind, lesson.status, counted(lesson.sessions, "session"), scope_in_words(lesson))
    say(" · ".join(filter(None, (*facts, _WORDS[lesson.worded_by], lesson.when and f"when {lesson.when}"))))
    say(lesson.path, dim=True)
    if topics := ", ".join(map(link_label, lesson.list_of(TOPICS))):
        say(f"About {topics}")
    for heading, body in lesson.sections.items():
        if body:
            say(f"\n{heading}", bold=True)
        for line in body.splitlines():
            if heading == LINKS_HEADING:
                say(shorten(f"  {inert.plain(as_shown(line.replace('*', '')))}", prose_width()))
            else:
                say(wrapped(inert.plain(as_shown(line)), "  "))
    # Those that a promotion would keep are always among them.
    kept = {each.turn for each in best_quotes(lesson, lesson.evidence, TakenOut())}
    others = sample((each for each in lesson.evidence if each.turn not in kept), max(0, quotes - len(kept)))
    shown = [each for each in lesson.evidence if each.turn in kept or each in others]
    if shown:
        left_out = f" ({len(shown)} of {len(lesson.evidence)})" if len(shown) < len(lesson.evidence) else ""
        say(f"\nEvidence{left_out}", bold=True)
    say_quotes(shown)


def say_quotes(sightings: Sequence[Sighting]) -> None:
    for sighting in sightings:
        speaker = "you" if sighting.role == "person" else f"the {sighting.role}"
        after = f", after the agent {sighting.after}" if sighting.after else ""
        say(shorten(f"  {times.day(sighting.at)} {speaker}{after}", line_width()), dim=True)
        say(wrapped(one_line(sighting.quote), "    "))


def say_diff_briefly(diff: str) -> None:
    """Each file with its count of lines, and the items that a page gains or loses."""
    for part in re.split(r"(?m)^--- (?=a/|/dev/null$)", diff)[1:]:
        old, new, *lines = part.splitlines()
        path = old.removeprefix("a/") if new == "+++ /dev/null" else new.removeprefix("+++ b/")
        counts = Counter(line[:1] for line in lines)
        size = " ".join(f"{sign}{counts[sign]}" for sign in "+-" if counts[sign])
        say(shorten(f"  {size:7} {path}", line_width()))
        is_page = path.rpartition("/")[0].endswith(("/projects", "/topics"))
        for line in lines if is_page else ():
            if line[:3] in ("+- ", "-- "):
                item = shorten(f"{'':10}{line[0]} {inert.plain(as_shown(line[3:]))}", prose_width())
                say(item, fg="green" if line[0] == "+" else "red")
