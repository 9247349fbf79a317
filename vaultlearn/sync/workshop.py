"""The part of a sync that changes notes: follow the editor, promote what was approved, mine, and file."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import msgspec
from msgspec.structs import replace

from vaultlearn.config.settings import JUDGEMENTS_FILE, UpkeepSettings
from vaultlearn.model.lesson import Lesson, Plan
from vaultlearn.model.reporting import WorkshopUpdate
from vaultlearn.review.queue import approved, carry_out_verdicts
from vaultlearn.review.verdict import Outcome, in_words, refresh_views
from vaultlearn.search.keywords import has_keyword_index, with_keyword_index
from vaultlearn.sync.mine import aggregate, extract_signals
from vaultlearn.sync.team import fold_covered
from vaultlearn.vault.catalog import Catalog, VaultMap, heir_of, waiting_for_review
from vaultlearn.vault.draft import Draft
from vaultlearn.vault.files import signature
from vaultlearn.vault.inbox import BASES, summarise
from vaultlearn.vault.library import INBOX_NAME
from vaultlearn.vault.writing import read_if_present
from vaultlearn.workspace.apply import apply_plan, plan_diff
from vaultlearn.workspace.editor import follow_editor, prepare_workshop, remember_notes
from vaultlearn.workspace.filing import file_findings
from vaultlearn.workspace.lessons import map_vault
from vaultlearn.workspace.mining_context import mining_context
from vaultlearn.workspace.sync_state import Settled, SyncState, digest_of, inputs_of
from vaultlearn.workspace.transcripts import index_sessions
from vaultlearn.workspace.workspace import Workspace

_UNWRITTEN_MARK = "unwritten"  # the plan for the notes of findings whose evidence is filed


class WorkshopSync:
    """The caller holds the vault's lock for each step, and may let go of it between them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._warnings_before = len(workspace.reporter.warnings)
        self._before: Mapping[str, Lesson] | None = None
        self._outcomes: list[Outcome] = []
        self._followed: VaultMap | None = None  # as `follow_person` read it, unless it then wrote to it

    def follow_person(self) -> None:
        """Takes up what was edited, moved, deleted or approved in an editor."""
        workspace = self._workspace
        _digest_sessions(workspace)  # first, since notes that were read before this slow step would be out of date
        _write_filed_notes(workspace)
        draft = follow_editor(workspace, map_vault(workspace))
        if self._before is None:
            self._before = draft.catalog.lessons
        remember_notes(workspace, draft.catalog)
        prepare_workshop(workspace)
        edited = apply_plan(workspace, draft.plan(), skip_edited=True).written
        outcomes = carry_out_verdicts(workspace, draft.lessons.values())
        self._outcomes += outcomes
        vault = map_vault(workspace) if edited or outcomes else draft.vault
        self._followed = None if fold_covered(workspace, vault) or vault is not draft.vault else vault

    def finish(self, *, judged: bool) -> WorkshopUpdate:
        """Mines, files, applies the policies, and records whether the next sync has anything left to do."""
        workspace = self._workspace
        draft = Draft(self._followed or map_vault(workspace))
        # The plan is saved with the sightings that it shows, so that after a crash the two still agree.
        with workspace.ledger.transaction():
            weighed = _mine(workspace, draft)
            workspace.ledger.set_mark(_UNWRITTEN_MARK, msgspec.msgpack.encode(draft.plan()))
        _write_filed_notes(workspace)
        vault = draft.outcome()
        if by_policy := _apply_policies(workspace, vault.catalog):
            vault = map_vault(workspace)
        refresh_views(workspace, vault=vault)
        _warn_of_unusable_notes(workspace, catalog := vault.catalog)
        outcomes = [*self._outcomes, *by_policy]
        update = replace(
            _describe(workspace, self._before or {}, catalog.lessons, catalog.inbox()),
            promoted=tuple(outcome.id for outcome in outcomes if outcome.verdict == "promote"),
            verdicts=tuple(map(in_words, outcomes)),
        )
        if catalog.versions == weighed and self._is_settled(vault):
            views = (f"{catalog.folders.workshop}/{name}" for name in (INBOX_NAME, *BASES))
            settled = Settled(inputs_of(workspace), signature(vault.refreshed(views).files), judged)
            SyncState.update(workspace.ledger, settled=settled)
        return update

    def dry_run(self) -> WorkshopUpdate:
        """Writes no note. The caller rolls the ledger back."""
        workspace = self._workspace
        draft = follow_editor(workspace, map_vault(workspace))
        remember_notes(workspace, catalog := draft.catalog)
        extract_signals(workspace)
        _mine(workspace, draft)
        _warn_of_unusable_notes(workspace, catalog)
        waiting = approved(draft.lessons.values())
        return replace(
            _describe(workspace, catalog.lessons, draft.lessons, waiting_for_review(draft.lessons.values())),
            promoted=tuple(lesson.id for lesson in waiting),
            verdicts=tuple(f"{lesson.id} would be promoted: {lesson.title}" for lesson in waiting),
            diff=plan_diff(draft.plan()),
        )

    def _is_settled(self, vault: VaultMap) -> bool:
        return (
            len(self._workspace.reporter.warnings) == self._warnings_before
            and bool(SyncState.load(self._workspace.ledger).conditions)
            and not approved(vault.catalog.lessons.values())
            and bool(self._followed or not follow_editor(self._workspace, vault).plan().changes)
        )


def _digest_sessions(workspace: Workspace) -> None:
    """The first search builds the keyword index. From then on, it must lose the words of sessions that are removed."""
    if has_keyword_index(workspace.cache_folder):
        with suppress(sqlite3.OperationalError, OSError):  # it is a cache, which the next search brings up to date
            with_keyword_index(workspace.cache_folder, partial(index_sessions, workspace))
    extract_signals(workspace)


def _mine(workspace: Workspace, draft: Draft) -> dict[str, str]:
    """Returns the versions that the lessons' notes will have."""
    ledger, context = workspace.ledger, mining_context(workspace, draft.lessons, draft.vault)
    judgements = read_if_present(workspace.data_folder / JUDGEMENTS_FILE)
    conditions = digest_of(workspace.settings, workspace.user, context.surroundings.written_rules(), judgements)
    notes = digest_of([note.digest for note in draft.vault.notes.values() if not note.lesson_id])
    state = SyncState.load(ledger)
    edited = _edited(draft, state.weighed) if conditions == state.conditions else None
    findings = aggregate(workspace, context, edited, notes_changed=notes != state.notes)
    workspace.stop_workers()
    if judgements is not None:  # what was judged stays as judged, also in a sync that asks no model
        from vaultlearn.judge.findings import with_judgements

        findings = with_judgements(workspace, findings, context)
    file_findings(workspace, draft, findings, edited)
    SyncState.update(ledger, conditions=conditions, notes=notes, weighed=(weighed := draft.versions()), settled=None)
    return weighed


def _edited(draft: Draft, weighed: Mapping[str, str]) -> list[Lesson]:
    """The lessons that an edit, a verdict or a pull has changed, with those that they were merged into or linked to."""
    ids = {lesson_id for lesson_id, version in draft.versions().items() if version != weighed.get(lesson_id)}
    notes = draft.vault.notes
    paths = (path for each in ids if (path := draft.lessons[each].path) in notes)
    linked = {notes[target].lesson_id for path in paths for target in draft.vault.describe(path).personal_links}
    heirs = {heir_of(each, draft.lessons) for each in ids}
    return [draft.lessons[each] for each in sorted(draft.lessons.keys() & (ids | heirs | linked))]


def _write_filed_notes(workspace: Workspace) -> None:
    """A note that was being edited is passed over, and so has to be mined again."""
    if packed := workspace.ledger.packed_mark(_UNWRITTEN_MARK):
        if apply_plan(workspace, msgspec.msgpack.decode(packed, type=Plan), skip_edited=True).skipped:
            SyncState.update(workspace.ledger, conditions="")
        workspace.ledger.set_mark(_UNWRITTEN_MARK, "")


def _apply_policies(workspace: Workspace, catalog: Catalog) -> list[Outcome]:
    if workspace.user.upkeep == UpkeepSettings():
        return []
    from vaultlearn.effect.policies import keep_up

    return keep_up(workspace, catalog)


def _warn_of_unusable_notes(workspace: Workspace, catalog: Catalog) -> None:
    for problem in catalog.troubles():
        workspace.reporter.warn(problem)


def _describe(
    workspace: Workspace, before: Mapping[str, Lesson], after: Mapping[str, Lesson], inbox: Sequence[Lesson]
) -> WorkshopUpdate:
    waiting = [lesson for lesson in inbox if not lesson.is_chore]
    ready = [lesson for lesson in waiting if lesson.status == "ready"]
    return WorkshopUpdate(
        inbox=summarise(inbox, after.values(), workspace.settings.folders),
        new=tuple(lesson.id for lesson in waiting if lesson.id not in before),
        newly_ready=tuple(each.id for each in ready if each.id not in before or before[each.id].status != "ready"),
    )
