"""`revise`: changes a lesson's wording, reach or standing, as one commit with its reason."""

import re
from collections.abc import Mapping, Sequence

from vaultlearn.errors import VaultlearnError
from vaultlearn.model import moments
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson, PropertyValue
from vaultlearn.vault import library
from vaultlearn.vault.catalog import BRANCH, MERGED_INTO
from vaultlearn.vault.lesson_note import set_statement
from vaultlearn.vault.properties import set_properties
from vaultlearn.workflows.reviewing.verdicts import Outcome, conclude, deliberating, refuse_merged
from vaultlearn.workflows.workspace import Workspace

STANDINGS = ("established", "proven", "deprecated")
SET_BY_OTHER_VERDICTS = ("id", "kind", "status", MERGED_INTO, BRANCH, library.PERSONAL)
REVISED = "revised"  # when a change to one of the parts below began a new evaluation
_WHAT_AGENTS_GET = {"statement", "when", "scope", "avoid", "core", "paths", "error", "deliver-as"}
_PROPERTY_NAME = re.compile(r"[a-z][a-z0-9_-]{0,63}")

Changes = Mapping[str, PropertyValue | None]


def revise(
    workspace: Workspace,
    lesson_id: str,
    *,
    reason: str = "",
    statement: str | None = None,
    when: str | None = None,
    scope: Sequence[str] | None = None,
    standing: str | None = None,
    properties: Changes | None = None,
    dry_run: bool = False,
) -> Outcome:
    """None leaves a part as it is. In `properties`, None removes one. A candidate can be revised too."""
    changes = {name.lower(): value for name, value in (properties or {}).items()}
    if when is not None:
        changes["when"] = when.strip() or None
    if scope is not None:
        changes["scope"] = [GLOBAL_SCOPE] if GLOBAL_SCOPE in scope else sorted({name.strip() for name in scope} - {""})
    if standing is not None:
        changes["standing"] = standing
    _check(statement, changes)
    with deliberating(workspace, dry_run) as draft:
        lesson = draft.lesson(lesson_id)
        refuse_merged(lesson)
        text = set_properties(draft.text(lesson), changes)
        if statement is not None:
            text = set_properties(set_statement(text, statement), {"needs-wording": None})
        revised = draft.write(lesson.path, text)
        differences = _differences(lesson, revised, list(changes))
        if lesson.status == "promoted" and _WHAT_AGENTS_GET & differences.keys():
            revised = draft.write(lesson.path, set_properties(text, {REVISED: moments.now()}))
        summary = f"Revised its {', '.join(differences)}" if differences else "Nothing to revise: it already says that"
        return conclude(workspace, draft, "revise", revised, summary, reason, *differences.values(), dry_run=dry_run)


def _check(statement: str | None, changes: Changes) -> None:
    if statement is not None and not statement.strip():
        raise VaultlearnError("The statement can't be empty.", "To stop delivering a lesson, retire it.")
    if "scope" in changes and not changes["scope"]:
        raise VaultlearnError("The scope can't be empty.", f"Name a project, or '{GLOBAL_SCOPE}' for all of them.")
    if changes.get("standing", STANDINGS[0]) not in STANDINGS:
        raise VaultlearnError(f"`{changes['standing']}` is not a standing.", f"Use one of: {', '.join(STANDINGS)}.")
    for name in changes:
        if name in SET_BY_OTHER_VERDICTS:
            raise VaultlearnError(f"`{name}` can't be revised.", "Use promote, retire, revert, reject or merge.")
        if not _PROPERTY_NAME.fullmatch(name):
            raise VaultlearnError(f"{name!r} can't name a property.", "Use letters, digits and hyphens.")


def _differences(before: Lesson, after: Lesson, names: Sequence[str]) -> dict[str, str]:
    """A line of the commit message for each part that changed."""
    pairs = {
        "statement": (before.statement, after.statement),
        **{name: (", ".join(before.list_of(name)), ", ".join(after.list_of(name))) for name in names},
    }
    return {name: f"{name}: {old or '(none)'} → {new or '(none)'}" for name, (old, new) in pairs.items() if old != new}
