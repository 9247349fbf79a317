"""Lessons as Agent Skills and as Claude Code sub-agents."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vaultlearn.delivery.export.managed_block import HEADING
from vaultlearn.delivery.export.rules import is_rule
from vaultlearn.delivery.export.target import ExportPlan, agent_text, front_matter, is_taken, lesson_list, slug, text_of
from vaultlearn.model.lesson import Lesson
from vaultlearn.shell.parser import parse_commands
from vaultlearn.shell.programs import PLUMBING, SCRIPT_RUNNERS, command_name, launched, purpose_of
from vaultlearn.text import inert
from vaultlearn.text.markdown import blocks
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import printable, shorten
from vaultlearn.text.words import content_words, word_set

MAX_DESCRIPTION = 400  # every skill's description is in every prompt
SCRIPT = "scripts/run.sh"
CODEX_POLICY = "agents/openai.yaml"

_NEEDS_ASKING = content_words("commit push merge deploy delete release publish ship rebase pr rm apply destroy upload")
# These work in the project, unless a task's name says otherwise.
_LOCAL_TOOLS = PLUMBING | SCRIPT_RUNNERS | word_set("make just task uv pip poetry cargo go bundle composer dotnet")
_GIT_READS = ("git status", "git diff", "git log", "git show")
_LIST_MARK = re.compile(r"[ \t]*(?:\d{1,3}[.)]|[-*+]) ")
# Claude Code runs !`command` as it loads a skill, and fills in $ARGUMENTS, $1 and ${CLAUDE_…}.
_RUN_ON_LOAD = re.compile(r"(?<=!)(?=`)|(?<=```)(?=!)")
_FILLED_IN = re.compile(r"\$(?=ARGUMENTS|\d|\{CLAUDE_)")

ROUTING_FILE = "vaultlearn.md"

_NAME_FIELD = re.compile(r"^name:[ \t]*[\"']?([\w-]+)", re.MULTILINE)


def plan_skills(plan: ExportPlan, lessons: Sequence[Lesson]) -> None:
    skills = [lesson for lesson in lessons if lesson.kind == "procedure" or lesson.is_request]
    titles = Counter(slug(skill.title) for skill in skills)
    for folder in _folders(plan):
        wanted: dict[Path, str] = {}
        for skill in skills:
            name = slug(skill.title)
            if not name or titles[name] > 1 or is_taken(folder / name / "SKILL.md"):
                name = f"{name or 'lesson'}-{skill.id}"
            wanted |= {folder / name / path: text for path, text in _files(skill, name).items()}
        around = (path for part in ("SKILL.md", SCRIPT, CODEX_POLICY) for path in folder.glob(f"*/{part}"))
        plan.set_generated(wanted, around)
    plan.lessons.update(skill.id for skill in skills)


def _folders(plan: ExportPlan) -> list[Path]:
    """Each real folder once. Several agents may read one, so every skill carries the marks of all."""
    own = {agent: plan.folder_of(agent) / "skills" for agent in ("claude", "cursor")}
    folders = [own.get(agent, plan.root / ".agents" / "skills") for agent in plan.agents or ("claude", "codex")]
    return list({os.path.realpath(folder): folder for folder in folders}.values())


def _files(lesson: Lesson, name: str) -> dict[str, str]:
    steps, variations, script = (_section(lesson, heading) for heading in ("steps", "variations", "script"))
    said = content_words(f"{lesson.statement} {steps} {variations} {script}")
    on_request = lesson.kind != "procedure" or bool(said & _NEEDS_ASKING)
    on_request |= not all(map(_is_harmless, _commands_in(f"{lesson.statement}\n{steps}\n{variations}", script)))
    fields: dict[str, object] = {"name": name, "description": _description(lesson, on_request)}
    if on_request:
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
    if on_request:
        files[CODEX_POLICY] = "policy:\n  allow_implicit_invocation: false"
    text = f"{front_matter(fields)}\n" + _FILLED_IN.sub(r"\\$", "\n\n".join(parts))
    return {"SKILL.md": _RUN_ON_LOAD.sub(" ", text), **files}


def _commands_in(prose: str, script: str) -> list[list[str]]:
    spans = (span for verb, span in re.findall(r"(?i)(run |then )?`([^`\n]+)`", prose) if verb or " " in span)
    code = (block.text for block in blocks(script) if block.fenced)
    return [each.words for text in (*spans, *code) for each in parse_commands(text) if each.words]


def _is_harmless(command: list[str]) -> bool:
    """No list names every tool that deploys or deletes, so an unfamiliar one may, unless it checks or looks."""
    if inner := launched(command):
        return _is_harmless(inner)
    if command[0] in _LOCAL_TOOLS or " ".join(command[:2]) in _GIT_READS:
        return purpose_of(" ".join(word for word in command if word[:1].isalpha() and "." not in word)) != "publish"
    return purpose_of(command_name(command)) in ("check", "ask")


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


class Speciality(NamedTuple):
    agent: str
    task: str
    words: str = ""


# Words, not embeddings, so that `--check` gives the same answer on every machine.
KINDS_OF_WORK = (
    Speciality(
        "tester", "writing, running or fixing tests", "test tester pytest jest vitest fixture mock assertion coverage"
    ),
    Speciality("reviewer", "reviewing code or answering a review", "review reviewer"),
    Speciality("docs-writer", "writing documentation", "docs documentation document readme docstring tutorial prose"),
    Speciality("releaser", "preparing a release", "release releaser changelog changeset semver publish"),
    Speciality("ci-engineer", "changing CI or deployment", "ci pipeline deploy deployment docker terraform devops"),
    Speciality("database-engineer", "changing schemas or queries", "database db sql schema migration postgres sqlite"),
    Speciality(
        "frontend-engineer", "building the user interface", "frontend ui css component layout react accessibility"
    ),
    Speciality("debugger", "finding the cause of a bug", "debug debugger reproduce repro traceback bisect"),
)


def plan_subagents(plan: ExportPlan, lessons: Sequence[Lesson], cluster_size: int) -> None:
    claude = plan.folder_of("claude")
    present = sorted((claude / "agents").glob("*.md"))
    own = {_name_in(path): path for path in present if is_taken(path)}
    wanted: dict[Path, str] = {}
    additions: dict[Path, list[Lesson]] = {path: [] for path in own.values()}
    routes = []
    for work, cluster in _clusters(lessons, cluster_size).items():
        name = _own_agent_for(work, list(own)) or work.agent
        if name in own:
            additions[own[name]] += cluster
        else:
            wanted[claude / "agents" / f"{name}.md"] = _agent_file(work, cluster)
        routes.append(f"- For {work.task}, use the `{name}` sub-agent: it knows the lessons for that work.")
        plan.lessons.update(lesson.id for lesson in cluster)
    for path, added in additions.items():
        plan.set_block(path, lesson_list(added))
    routing = claude / "rules" / ROUTING_FILE
    if routes:
        wanted[routing] = "## Sub-agents\n\n" + "\n".join(routes)
    plan.set_generated(wanted, [*present, routing])


def _clusters(lessons: Sequence[Lesson], least: int) -> dict[Speciality, list[Lesson]]:
    """A lesson that names its sub-agent gets it, however few others do."""
    groups = defaultdict(list)
    for lesson in lessons:
        if is_rule(lesson) and (work := _work_of(lesson)):
            groups[work].append(lesson)
    return {
        work: group
        for work, group in sorted(groups.items())
        if len(group) >= least or any(lesson.text_of("sub-agent") for lesson in group)
    }


def _work_of(lesson: Lesson) -> Speciality | None:
    if named := slug(lesson.text_of("sub-agent")):
        known = (work for work in KINDS_OF_WORK if work.agent == named)
        return next(known, Speciality(named, f"{named.replace('-', ' ')} work"))
    trigger, statement = content_words(lesson.when), content_words(lesson.statement)

    def fit(work: Speciality) -> int:
        words = content_words(work.words)
        return 2 * len(words & trigger) + len(words & statement)

    best = max(KINDS_OF_WORK, key=fit)
    return best if fit(best) else None


def _own_agent_for(work: Speciality, names: Sequence[str]) -> str:
    alike = (name for name in names if content_words(name) & content_words(work.words))
    return work.agent if work.agent in names else next(alike, "")


def _name_in(path: Path) -> str:
    field = _NAME_FIELD.search(text_of(path))
    return field[1] if field else slug(path.stem)


def _agent_file(work: Speciality, cluster: Sequence[Lesson]) -> str:
    header = front_matter({"name": work.agent, "description": f"Use for {work.task}."})
    brief = f"Your job is {work.task}. Follow the lessons below, and end by saying what you did and what is left."
    return f"{header}\n{brief}\n\n{HEADING}\n\n{lesson_list(cluster)}"
