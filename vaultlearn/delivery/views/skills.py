"""Procedures, and steps that the person asks for, as Agent Skills."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from vaultlearn.delivery.views.changes import Changes
from vaultlearn.delivery.views.site import Site
from vaultlearn.delivery.views.wording import agent_text, front_matter, slug
from vaultlearn.model.lesson import Lesson
from vaultlearn.text import inert
from vaultlearn.text.markdown import blocks
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import printable, shorten
from vaultlearn.text.words import content_words

MAX_DESCRIPTION = 400  # every skill's description is in every prompt
SCRIPT = "scripts/run.sh"
CODEX_POLICY = "agents/openai.yaml"

_NEEDS_ASKING = content_words("commit push merge deploy delete release publish ship rebase pr rm")
_LIST_MARK = re.compile(r"[ \t]*(?:\d{1,3}[.)]|[-*+]) ")
# Claude Code runs !`command` as it loads a skill, and fills in $ARGUMENTS, $1 and ${CLAUDE_…}.
_RUN_ON_LOAD = re.compile(r"(?<=!)(?=`)|(?<=```)(?=!)")
_FILLED_IN = re.compile(r"\$(?=ARGUMENTS|\d|\{CLAUDE_)")


def is_skill(lesson: Lesson) -> bool:
    return lesson.kind == "procedure" or lesson.is_request


def plan_skills(changes: Changes, lessons: Sequence[Lesson]) -> None:
    skills = [lesson for lesson in lessons if is_skill(lesson)]
    titles = Counter(slug(skill.title) for skill in skills)
    for folder, for_claude in _folders(changes.site):
        wanted: dict[Path, str] = {}
        for skill in skills:
            name = slug(skill.title)
            if not name or titles[name] > 1 or changes.is_taken(folder / name / "SKILL.md"):
                name = f"{name or 'lesson'}-{skill.id}"
            wanted |= {folder / name / path: text for path, text in _files(skill, name, for_claude).items()}
        around = (path for part in ("SKILL.md", SCRIPT, CODEX_POLICY) for path in folder.glob(f"*/{part}"))
        changes.set_generated(wanted, around)
    changes.lessons.update(skill.id for skill in skills)


def _folders(site: Site) -> list[tuple[Path, bool]]:
    """Each real folder once, and whether Claude Code reads it."""
    own = {agent: site.folder_of(agent) / "skills" for agent in ("claude", "cursor")}
    folders = [own.get(agent, site.root / ".agents" / "skills") for agent in site.agents or ("claude", "codex")]
    by_target = {os.path.realpath(folder): folder for folder in folders}
    return [(folder, target == os.path.realpath(own["claude"])) for target, folder in by_target.items()]


def _files(lesson: Lesson, name: str, for_claude: bool) -> dict[str, str]:
    steps, variations, script = (_section(lesson, heading) for heading in ("steps", "variations", "script"))
    on_request = lesson.kind != "procedure" or bool(content_words(f"{lesson.statement} {steps}") & _NEEDS_ASKING)
    fields: dict[str, object] = {"name": name, "description": _description(lesson, on_request)}
    if on_request and for_claude:
        fields["disable-model-invocation"] = True
    parts = [f"# {agent_text(lesson.title)}", f"{agent_text(lesson.statement)} [{lesson.id}]"]
    if steps:
        parts += ["## Steps", _restated(steps)]
    if variations:
        parts += ["## Variations", _restated(variations)]
    files = {}
    if code := next((block.text for block in blocks(script) if block.fenced), ""):
        parts += ["## Script", f"`{SCRIPT}` in this skill's folder holds these steps. Read it before you run it."]
        files[SCRIPT] = redact(printable(code))
    if on_request and not for_claude:
        files[CODEX_POLICY] = "policy:\n  allow_implicit_invocation: false"
    text = f"{front_matter(fields)}\n" + _FILLED_IN.sub(r"\\$", "\n\n".join(parts))
    return {"SKILL.md": _RUN_ON_LOAD.sub(" ", text), **files}


def _description(lesson: Lesson, on_request: bool) -> str:
    use = "Use only when the user asks for it." if on_request else lesson.when and f"Use when: {lesson.when}."
    return agent_text(f"{shorten(lesson.statement, MAX_DESCRIPTION)} {shorten(use, MAX_DESCRIPTION)}")


def _section(lesson: Lesson, name: str) -> str:
    return next((body for heading, body in lesson.sections.items() if heading.casefold() == name), "")


def _restated(markdown: str) -> str:
    """Keeps lists and code blocks, without the escapes that only Obsidian needs."""
    lines = []
    for block in blocks(markdown):
        if block.fenced:
            lines.append(redact(printable(markdown[block.start : block.end])).rstrip())
        else:
            mark = found[0] if (found := _LIST_MARK.match(block.text)) else ""
            lines.append(mark + agent_text(inert.plain(block.text.removeprefix(mark))))
    return "\n".join(lines)
