"""A lesson's words, made safe for a file that an agent loads."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping

from vaultlearn.model.lesson import Lesson
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import one_line
from vaultlearn.text.words import content_words

MAX_NAME = 48

_CODE_SPAN = re.compile(r"(`[^`]{1,300}`)")
# Claude Code and Gemini CLI import the file that `@word` names, and hide whatever follows `<!--`.
_ACTIVE = re.compile(r"(?<!\w)@[^\s`]*[^\s`.,;:!?)]|<!--|-->")


def agent_text(text: str) -> str:
    """One line with no secret, import or comment in it."""
    pieces = _CODE_SPAN.split(redact(one_line(text)))
    return "".join(
        piece if index % 2 else _ACTIVE.sub(r"`\g<0>`", piece.replace("`", "'")) for index, piece in enumerate(pieces)
    )


def lesson_line(lesson: Lesson, *, lead: str = "", with_paths: bool = True) -> str:
    """The id lets a person find the note, and tells the hooks that the agent has this lesson already."""
    conditions = []
    if content_words(lesson.when) - content_words(lesson.statement):
        conditions.append(f"when: {lesson.when}")
    if with_paths and globs_of(lesson):
        conditions.append("files: " + ", ".join(f"`{glob}`" for glob in globs_of(lesson)))
    condition = f" ({agent_text('; '.join(conditions))})" if conditions else ""
    return f"- {lead}{agent_text(lesson.statement)}{condition} [{lesson.id}]"


def lesson_list(lessons: Iterable[Lesson], *, with_paths: bool = True) -> str:
    """In the order of promotion, so that a new lesson adds a line and moves none. What to avoid stands apart."""
    ordered = sorted(lessons, key=lambda lesson: (lesson.text_of("promoted"), lesson.id))
    to_do, to_avoid = (
        "\n".join(lesson_line(lesson, with_paths=with_paths) for lesson in ordered if lesson.is_warning == side)
        for side in (False, True)
    )
    return "\n\n".join(filter(None, (to_do, to_avoid and f"### Avoid\n\n{to_avoid}")))


def globs_of(lesson: Lesson) -> tuple[str, ...]:
    return tuple(sorted({one_line(glob) for glob in lesson.list_of("paths")} - {""}))


def slug(text: str) -> str:
    """Lower-case letters and digits joined by single hyphens, or "" if the text has none."""
    letters = unicodedata.normalize("NFKD", redact(text).casefold()).encode("ascii", "ignore").decode()
    joined = "-".join(re.findall("[a-z0-9]+", letters.replace("'", "")))
    return joined if len(joined) <= MAX_NAME else joined[: MAX_NAME + 1].rpartition("-")[0]


def front_matter(fields: Mapping[str, object]) -> str:
    """Values are written as JSON, which is YAML too and can't spill into another field."""
    lines = (f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items())
    return f"---\n{''.join(lines)}---\n"
