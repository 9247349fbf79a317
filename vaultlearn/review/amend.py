"""The verdicts that change a lesson: `merge`, `revise`, and putting one in the place of another."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.evidence import WordingStore
from vaultlearn.mining.phrasing import title_of
from vaultlearn.model import times
from vaultlearn.model.lesson import GLOBAL_SCOPE, LIBRARY_STATUSES, MERGED_INTO, SAID_KINDS, WORDED_BY, Lesson
from vaultlearn.review.promote import promote
from vaultlearn.review.rewording import taken_out_of
from vaultlearn.review.verdict import Deliberation, Outcome, deliberating, in_words, unless_merged, was_promoted
from vaultlearn.review.withdraw import HEIRS_SCOPE, HEIRS_SESSIONS, merged_into, retire
from vaultlearn.vault import evidence, sharing
from vaultlearn.vault.candidate import Tally
from vaultlearn.vault.draft import Draft
from vaultlearn.vault.files import safe_name
from vaultlearn.vault.library import BRANCH, PERSONAL
from vaultlearn.vault.note import Changes
from vaultlearn.workspace.lessons import Filed
from vaultlearn.workspace.workspace import Workspace

STANDINGS = ("established", "proven", "deprecated")
SET_BY_OTHER_VERDICTS = ("id", "kind", "status", MERGED_INTO, BRANCH, PERSONAL)
REVISED = "revised"  # when a change to one of the parts below began a new evaluation
_WHAT_AGENTS_GET = {"statement", "when", "scope", "avoid", "core", "paths", "error", "deliver-as"}
_PROPERTY_NAME = re.compile(r"[a-z][a-z0-9_-]{0,63}")


def merge(workspace: Workspace, lesson_id: str, into: str, *, reason: str = "", dry_run: bool = False) -> Outcome:
    """The heir keeps its wording, and gains the other's quotes, sessions and projects."""
    with deliberating(workspace, dry_run) as draft:
        lesson, heir = draft.lesson(lesson_id), draft.lesson(draft.catalog.resolve(into).id)
        summary = f"Merged into {heir.id}, {heir.title}"
        if lesson.status == "merged" and draft.catalog.resolve(lesson.id).id == heir.id:
            return draft.conclude("merge", lesson, f"Already m{summary[1:]}")
        _check_merge(draft, unless_merged(lesson), heir)
        if draft.is_personal(lesson) and not draft.is_personal(heir):
            draft.remarks.append("Its quotes were kept out of the other note, since it is personal.")
        else:
            _inherit(draft, lesson, heir)
        merged = mark_merged(draft, lesson, heir)
        if lesson.id in workspace.user.delivery.guards:
            draft.remarks.append(f"Its guard ends here. To guard the other, run: vaultlearn guard {heir.id}")
        if draft.is_personal(heir):
            return draft.carry_out("merge", merged, summary)
        # The commit is about the library's note. A candidate's title is unreviewed, and stays out of history.
        about = merged if lesson.status in LIBRARY_STATUSES else heir
        grounds = f"{lesson.id} says the same as {heir.id}: {heir.statement}"
        return draft.conclude("merge", merged, summary, grounds, reason, about=about)


def mark_merged(draft: Draft, lesson: Lesson, heir: Lesson) -> Lesson:
    """A candidate is archived. A library note stays, so that other clones learn where its id leads."""
    note = draft.note(lesson).set_properties({MERGED_INTO: heir.id, BRANCH: None})
    if lesson.status not in LIBRARY_STATUSES:
        return draft.relocate(lesson, note.set_status("merged").text, draft.folders.archive)
    merged = draft.write(lesson.path, note.set_properties({"status": "merged", "standing": None}).text)
    draft.remove_backlinks(lesson.path, lambda path: path == heir.path)
    draft.add_link(lesson.path, heir.path, heir.title)
    return merged


def _check_merge(draft: Deliberation, lesson: Lesson, heir: Lesson) -> None:
    if lesson.id == heir.id:
        raise VaultlearnError(f"{lesson.id} can't be merged into itself.", "Name another lesson after --into.")
    other_way = f"Merge them the other way: vaultlearn merge {heir.id} --into {lesson.id}"
    if lesson.status in LIBRARY_STATUSES and heir.status not in ("promoted", lesson.status):
        raise VaultlearnError(f"{lesson.id} is in the library, and {heir.id} is {heir.status}.", other_way)
    if lesson.status in LIBRARY_STATUSES and draft.is_personal(heir) and not draft.is_personal(lesson):
        raise VaultlearnError(f"{heir.id} is personal, and a shared note must not name it.", other_way)


def _inherit(draft: Deliberation, lesson: Lesson, heir: Lesson) -> None:
    """Goes by the notes' own counts, since the sessions behind a teammate's lesson are not in this ledger."""
    filed, gained = Filed(draft.workspace, draft.lessons), lesson.evidence
    its, heirs = ({sighting.session for sighting in filed.get(each.id, ())} for each in (lesson, heir))
    if heir.status in LIBRARY_STATUSES:
        # One new quote at most, and none taken away: the diff shows what was merged.
        best = sharing.best_quotes(heir, gained, taken_out_of(draft.workspace, replace(heir, evidence=gained)))
        gained = () if draft.workspace.settings.library.private else tuple(best[-1:])
    projects = {*heir.scope, *lesson.scope}
    days = sorted(filter(None, (lesson.first_seen, lesson.last_seen, heir.first_seen, heir.last_seen))) or [""]
    tally = Tally(
        scope=(GLOBAL_SCOPE,) if GLOBAL_SCOPE in projects else tuple(sorted(projects)),
        sessions=max(heir.sessions, heir.sessions + lesson.sessions - len(its & heirs)),
        first_seen=days[0],
        last_seen=days[-1],
        sample=tuple(evidence.sample([*heir.evidence, *gained])),
    )
    note = draft.note(heir).write_tally(tally, overrule=True)  # a scope that the person set widens too
    # Not a rule, whose status must still follow the person's later words.
    if lesson.status == "ready" and heir.status == "seen" and heir.kind not in SAID_KINDS:
        note.set_status("ready", by_person=True)
    draft.write(heir.path, note.text)
    before: Changes = {HEIRS_SCOPE: list(heir.scope), HEIRS_SESSIONS: heir.sessions}
    for earlier in (each for each in merged_into(draft.lessons, heir.id) if HEIRS_SESSIONS in each.properties):
        before = {name: earlier.properties.get(name) for name in before}  # as it was before any merge
    draft.set_properties(lesson, before)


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
    _check_revision(statement, changes)
    with deliberating(workspace, dry_run) as draft:
        lesson = unless_merged(draft.lesson(lesson_id))
        note, former = draft.note(lesson).set_properties(changes), lesson.statement
        if statement is not None:
            note.set_statement(statement).set_properties({"needs-wording": None})
        revised = draft.write(lesson.path, note.text)
        if revised.statement != former:
            taken = taken_out_of(workspace, revised, former)
            WordingStore(workspace.ledger).take_out(lesson.id, () if dry_run else taken.stems)
            former = taken.mask(former)
            revised = _reword_in_library(draft, revised, taken) if was_promoted(lesson) else revised
        pairs = {name: (", ".join(lesson.list_of(name)), ", ".join(revised.list_of(name))) for name in changes}
        differences = {
            name: f"{name}: {old or '(none)'} → {new or '(none)'}"
            for name, (old, new) in {"statement": (former, revised.statement), **pairs}.items()
            if old != new
        }
        if lesson.status == "promoted" and _WHAT_AGENTS_GET & differences.keys():
            revised = draft.set_properties(revised, {REVISED: times.now()})
        if lesson.id in workspace.user.delivery.guards and differences.keys() & {"statement", "scope"}:
            draft.remarks.append(f"Its guard is still as you turned it on. Check it with: vaultlearn guard {lesson.id}")
        summary = f"Revised its {', '.join(differences)}" if differences else "Nothing to revise: it already says that"
        return draft.conclude("revise", revised, summary, reason, *differences.values())


def _check_revision(statement: str | None, changes: Changes) -> None:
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


def _reword_in_library(draft: Deliberation, lesson: Lesson, taken: sharing.TakenOut) -> Lesson:
    note, path = draft.note(lesson).set_properties({WORDED_BY: "you"}), lesson.path
    if taken.stems and not draft.is_personal(lesson):
        taken.hide_in(note)
        note.replace_evidence(sharing.shareable_quotes(lesson, lesson.evidence, taken))
        if taken.is_in(lesson.title):
            draft.remove_backlinks(path, lambda source: bool(draft.vault.notes[source].lesson_id))  # they show it
            name = safe_name(title_of(lesson.statement)) + f" ({lesson.id})" * path.endswith(f" ({lesson.id}).md")
            return draft.relocate(lesson, note.text, name=name)
    return draft.write(path, note.text)


def supersede(workspace: Workspace, lesson_id: str, *, superseded_by: str, reason: str = "") -> Outcome:
    """Two commits: the successor's promotion, then the retirement that links both notes."""
    with workspace.locked():
        retire(workspace, lesson_id, dry_run=True)  # nothing is promoted for a lesson that can't be retired
        promotion = promote(workspace, superseded_by, reason=reason)
        outcome = retire(workspace, lesson_id, reason=reason, superseded_by=promotion.id)
    return replace(outcome, remarks=(in_words(replace(promotion, remarks=())), *outcome.remarks))
