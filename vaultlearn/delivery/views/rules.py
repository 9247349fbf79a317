"""Standing rules: a block in each instruction file, and a rule file for each set of paths."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from vaultlearn.delivery.views import instruction_files as files
from vaultlearn.delivery.views.changes import Changes
from vaultlearn.delivery.views.managed_block import HEADING
from vaultlearn.delivery.views.wording import front_matter, globs_of, lesson_line, lesson_list, slug
from vaultlearn.hooks.journal import count_tokens
from vaultlearn.model.lesson import Lesson
from vaultlearn.text.terminal import counted

CODEX_READS_BYTES = 32_768
_NOT_RULES = ("procedure", "question", "discovery")


def is_rule(lesson: Lesson) -> bool:
    """A skill waits to be asked for: as a standing rule it would have the agent push or deploy unasked."""
    form = lesson.text_of("deliver-as").lower()
    return form == "instruction" or (not form and lesson.kind not in _NOT_RULES)


def plan_rules(changes: Changes, lessons: Sequence[Lesson], budget: int) -> None:
    site = changes.site
    rules = [lesson for lesson in lessons if is_rule(lesson)]
    targets = files.instruction_files(site)
    fitting = _within(budget, rules)
    for path in targets:
        # Claude Code gets the path rules as files. Other agents have no such files, so their block says the paths.
        shown = [rule for rule in fitting if path.name != files.CLAUDE or not globs_of(rule)]
        _plan_block(changes, path, shown)
    scoped = [rule for rule in rules if globs_of(rule)]
    if site.serves("claude") or any(path.name == files.CLAUDE for path in targets):
        _plan_rule_files(changes, site.folder_of("claude") / "rules", ".md", scoped)
    if site.serves("cursor") and not site.is_home:
        _plan_rule_files(changes, site.folder_of("cursor") / "rules", ".mdc", scoped)
    if left_out := {rule.id for rule in rules} - {rule.id for rule in fitting} - changes.lessons:
        changes.remarks.append(
            f"{counted(len(left_out), 'lesson')} didn't fit in {budget:,} tokens; hooks and recall still deliver "
            "them. To fit more, raise `rule_tokens` under [export] in your config."
        )


def _within(budget: int, rules: Sequence[Lesson]) -> list[Lesson]:
    fitting = []
    for rule in sorted(rules, key=lambda rule: (rule.text_of("standing") != "proven", -rule.sessions, rule.id)):
        if (cost := count_tokens(lesson_line(rule))) <= budget:
            fitting.append(rule)
            budget -= cost
    return fitting


def _plan_block(changes: Changes, path: Path, rules: Sequence[Lesson]) -> None:
    site = changes.site
    block = "" if files.imports_shared(site, path) else lesson_list(rules)
    if rules and files.needs_import(site, path):
        changes.put(path, None, f"@{files.SHARED}\n".encode())
    else:
        changes.set_block(path, block)
    changes.lessons.update(rule.id for rule in rules)
    if block and path.name == files.SHARED:
        if path.with_name(files.OVERRIDE).exists():
            changes.remarks.append(f"Codex and Pi read {files.OVERRIDE} instead of {site.name(path)}.")
        if changes.size_of(path) > CODEX_READS_BYTES:
            changes.remarks.append(f"{site.name(path)} is over 32 KiB, and Codex drops the end. Move the block up.")


def _plan_rule_files(changes: Changes, folder: Path, suffix: str, rules: Sequence[Lesson]) -> None:
    by_globs = defaultdict(list)
    for rule in rules:
        by_globs[globs_of(rule)].append(rule)
    wanted = {}
    for globs, group in by_globs.items():
        mark = hashlib.sha256("\0".join(globs).encode()).hexdigest()[:4]
        name = "-".join(filter(None, ("vaultlearn", slug(globs[0]), mark)))
        header = front_matter({"paths": globs}) if suffix == ".md" else _cursor_header(globs)
        wanted[folder / f"{name}{suffix}"] = f"{header}\n{HEADING}\n\n{lesson_list(group, with_paths=False)}"
    changes.set_generated(wanted, folder.glob(f"vaultlearn-*{suffix}"))
    changes.lessons.update(rule.id for rule in rules)


def _cursor_header(globs: Sequence[str]) -> str:
    """Cursor takes the globs line as it stands, so quotes would become part of a pattern."""
    return f"---\ndescription: Lessons for these files\nglobs: {','.join(globs)}\nalwaysApply: false\n---\n"
