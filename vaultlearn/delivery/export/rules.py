"""Standing rules, as a managed block in each instruction file and as rule files."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from vaultlearn.agents.instructions import CODEX_BYTES
from vaultlearn.config.settings import AGENT_NAMES, AgentName
from vaultlearn.delivery.export.managed_block import HEADING
from vaultlearn.delivery.export.target import (
    ExportPlan,
    front_matter,
    globs_of,
    lesson_line,
    lesson_list,
    slug,
    text_of,
)
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import Lesson
from vaultlearn.text.terminal import counted
from vaultlearn.text.words import count_tokens

SHARED, CLAUDE, GEMINI, OVERRIDE = "AGENTS.md", "CLAUDE.md", "GEMINI.md", "AGENTS.override.md"
_NOT_RULES = ("procedure", "question", "discovery", "decision")
_IMPORT = re.compile(r"(?<!\S)@((?:\.\.?/){0,3}AGENTS\.md)(?!\S)")


def instruction_files(plan: ExportPlan) -> list[Path]:
    """One path for each real file. A new one never hides a file that an agent loads today."""
    if plan.is_home:  # Cursor keeps a user's rules in its settings, not in a file
        chosen = [_read_at_home(plan, agent) for agent in AGENT_NAMES if plan.serves(agent) and agent != "cursor"]
    else:
        chosen = [_read_by(plan, agent) for agent in plan.agents] or _in_use(plan)
    if any(imports_shared(plan, path) for path in chosen):
        chosen.append(plan.root / SHARED)
    by_target: dict[str, Path] = {}
    for path in sorted(chosen, key=Path.is_symlink):
        by_target.setdefault(os.path.realpath(path), path)
    return list(by_target.values())


def imports_shared(plan: ExportPlan, path: Path) -> bool:
    """Whether the file gets the project's AGENTS.md by an import, and so needs no block of its own."""
    shared = os.path.realpath(plan.root / SHARED)
    if plan.is_home or not os.path.exists(shared) or os.path.realpath(path) == shared:
        return False
    names = _IMPORT.findall(text_of(path))
    return needs_import(plan, path) or any(os.path.realpath(path.parent / name) == shared for name in names)


def needs_import(plan: ExportPlan, path: Path) -> bool:
    """Claude Code reads AGENTS.md only where there is no CLAUDE.md, so a new CLAUDE.md must import it."""
    return not plan.is_home and path.name == CLAUDE and not path.exists() and (plan.root / SHARED).exists()


def _in_use(plan: ExportPlan) -> list[Path]:
    present = (plan.root / SHARED, _claude_file(plan), plan.root / GEMINI)
    first = CLAUDE if _above(plan, CLAUDE) and not _above(plan, SHARED) else SHARED
    return [path for path in present if path.exists()] or [plan.root / first]


def _read_by(plan: ExportPlan, agent: AgentName) -> Path:
    if agent == "gemini":
        return plan.root / GEMINI
    shared = plan.root / SHARED
    own, other = (_claude_file(plan), shared) if agent == "claude" else (shared, plan.root / CLAUDE)
    if own.exists() or _above(plan, own.name) or needs_import(plan, own):
        return own
    hidden = other if other.exists() else _above(plan, other.name)
    if hidden is None:
        return own
    if agent in ("opencode", "pi") and other.exists():
        return other
    raise VaultlearnError(
        f"A new {own.name} would hide {plan.name(hidden)} from the agents that read it now.",
        f"Make {own.name} yourself, as a link to it or a copy of it, then export again. Nothing was changed.",
    )


def _read_at_home(plan: ExportPlan, agent: AgentName) -> Path:
    own = plan.folder_of(agent) / {"claude": CLAUDE, "gemini": GEMINI}.get(agent, SHARED)
    fallback = {"opencode": plan.folder_of("claude") / CLAUDE, "pi": own.with_name(CLAUDE)}.get(agent)
    return fallback if fallback and fallback.exists() and not own.exists() else own


def _claude_file(plan: ExportPlan) -> Path:
    nested = plan.folder_of("claude") / CLAUDE
    return nested if nested.exists() and not (plan.root / CLAUDE).exists() else plan.root / CLAUDE


def _above(plan: ExportPlan, name: str) -> Path | None:
    return next((folder / name for folder in plan.root.parents if (folder / name).is_file()), None)


def is_rule(lesson: Lesson) -> bool:
    """A skill waits to be asked for: as a standing rule it would have the agent push or deploy unasked."""
    form = lesson.text_of("deliver-as").lower()
    return form == "instruction" or (not form and lesson.kind not in _NOT_RULES)


def plan_rules(plan: ExportPlan, lessons: Sequence[Lesson], budget: int) -> None:
    rules = [lesson for lesson in lessons if is_rule(lesson)]
    targets = instruction_files(plan)
    fitting = _within(budget, rules)
    for path in targets:
        # Claude Code gets the path rules as files. Other agents have no such files, so their block says the paths.
        shown = [rule for rule in fitting if path.name != CLAUDE or not globs_of(rule)]
        _plan_block(plan, path, shown)
    scoped = [rule for rule in rules if globs_of(rule)]
    if plan.serves("claude") or any(path.name == CLAUDE for path in targets):
        _plan_rule_files(plan, plan.folder_of("claude") / "rules", ".md", scoped)
    if plan.serves("cursor") and not plan.is_home:
        _plan_rule_files(plan, plan.folder_of("cursor") / "rules", ".mdc", scoped)
    if left_out := {rule.id for rule in rules} - {rule.id for rule in fitting} - plan.lessons:
        plan.remarks.append(
            f"{counted(len(left_out), 'lesson')} didn't fit in {budget:,} tokens; hooks and recall still deliver "
            "them. To fit more, raise `rule_tokens` under [export] in your config."
        )


def _within(budget: int, rules: Sequence[Lesson]) -> list[Lesson]:
    fitting = []
    for rule in sorted(rules, key=lambda rule: (rule.standing != "proven", -rule.sessions, rule.id)):
        if (cost := count_tokens(lesson_line(rule))) <= budget:
            fitting.append(rule)
            budget -= cost
    return fitting


def _plan_block(plan: ExportPlan, path: Path, rules: Sequence[Lesson]) -> None:
    plan.lessons.update(rule.id for rule in rules)
    if rules and needs_import(plan, path):
        plan.put(path, None, f"@{SHARED}\n".encode())
        return
    block = "" if imports_shared(plan, path) else lesson_list(rules)
    content = plan.set_block(path, block)
    if block and path.name == SHARED and path.with_name(OVERRIDE).exists():
        plan.remarks.append(f"Codex and Pi read {OVERRIDE} instead of {plan.name(path)}.")
    if block and path.name == SHARED and len(content) > CODEX_BYTES:
        plan.remarks.append(f"{plan.name(path)} is over 32 KiB, and Codex drops the end. Move the block up.")


def _plan_rule_files(plan: ExportPlan, folder: Path, suffix: str, rules: Sequence[Lesson]) -> None:
    by_globs = defaultdict(list)
    for rule in rules:
        by_globs[globs_of(rule)].append(rule)
    wanted = {}
    for globs, group in by_globs.items():
        mark = hashlib.sha256("\0".join(globs).encode()).hexdigest()[:4]
        name = "-".join(filter(None, ("vaultlearn", slug(globs[0]), mark)))
        header = front_matter({"paths": globs}) if suffix == ".md" else _cursor_header(globs)
        wanted[folder / f"{name}{suffix}"] = f"{header}\n{HEADING}\n\n{lesson_list(group, with_paths=False)}"
    plan.set_generated(wanted, folder.glob(f"vaultlearn-*{suffix}"))
    plan.lessons.update(rule.id for rule in rules)


def _cursor_header(globs: Sequence[str]) -> str:
    """Cursor takes the globs line as it stands, so quotes would become part of a pattern."""
    return f"---\ndescription: Lessons for these files\nglobs: {','.join(globs)}\nalwaysApply: false\n---\n"
