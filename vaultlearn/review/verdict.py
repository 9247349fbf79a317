"""What every verdict shares: how it begins, its commit message, and the views that it refreshes."""

import textwrap
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from vaultlearn.delivery.export.run import refresh_exports
from vaultlearn.delivery.install import refresh_hooks
from vaultlearn.delivery.snapshot import write_snapshot
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.evidence import NewsStore
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model.lesson import LIBRARY_STATUSES, MERGED_INTO, Lesson, Plan
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.vault import git, inbox, library, merge_driver
from vaultlearn.vault.catalog import VaultMap
from vaultlearn.vault.draft import Draft
from vaultlearn.vault.files import is_under
from vaultlearn.vault.note import STUB, Changes
from vaultlearn.workspace.apply import Applied, apply_plan, finish_interrupted, plan_diff
from vaultlearn.workspace.editor import remember_notes
from vaultlearn.workspace.ignored import exclude_from_git
from vaultlearn.workspace.lessons import kept_out_of_git, map_vault, new_draft
from vaultlearn.workspace.pages import Pages
from vaultlearn.workspace.workspace import Workspace


def refresh_views(
    workspace: Workspace, changed: Collection[Lesson] = (), *, relink: bool = False, vault: VaultMap | None = None
) -> None:
    """`changed` are lessons whose pages a verdict has made stale. `relink` works out every candidate's links again.

    `vault` spares reading the notes, for a caller that has just done so under the lock.
    """
    with workspace.locked():
        draft = Draft(vault) if vault else new_draft(workspace)
        catalog = draft.catalog
        remember_notes(workspace, catalog)
        personal = (each.path for each in catalog.lessons.values() if library.is_personal(each, catalog.folders))
        exclude_from_git(workspace, personal)
        write_snapshot(workspace, catalog)
        # Making the folder here would hide from the next sync that the workshop has gone missing.
        if (workspace.root / catalog.folders.workshop).is_dir():
            if relink:
                from vaultlearn.workspace.linking import link_notes  # loads numpy

                with workspace.ledger.transaction():
                    link_notes(workspace, draft)
                    apply_plan(workspace, draft.plan(), skip_edited=True)
                draft = new_draft(workspace)
            if changed:
                Pages(workspace, draft).update_workshop(changed)
            _draft_inbox(workspace, draft)
            apply_plan(workspace, draft.plan(), skip_edited=True)
        refresh_hooks(workspace)
        refresh_exports(workspace)


def _draft_inbox(workspace: Workspace, draft: Draft) -> None:
    folder, settings = draft.folders.workshop, workspace.settings.workshop
    path, waiting = f"{folder}/{library.INBOX_NAME}", draft.catalog.inbox()
    # Obsidian saves column widths and sorting in a base, so it is the person's once it exists.
    for name in inbox.BASES:
        if not draft.has_file(f"{folder}/{name}"):
            draft.put(f"{folder}/{name}", inbox.render_base(name, draft.folders))
    ignored = kept_out_of_git(workspace, draft, [each.path for each in waiting]) if settings.track else set()
    if (current := draft.editable_text(path) if draft.has_file(path) else "") is not None:
        shown, news = [each for each in waiting if each.path not in ignored], NewsStore(workspace.ledger).latest()
        text = inbox.render_inbox(shown, news, settings.inbox_size, partial(draft.link, path), folder, current)
        draft.put(path, text)


Verdict = Literal["promote", "reject", "merge", "retire", "revise", "revert"]
LINE_WIDTH = 72
MAX_PARAGRAPH = 2000


class Outcome(Struct, frozen=True):
    id: str
    verdict: Verdict
    status: str
    title: str
    path: str
    summary: str  # what happened, in one sentence
    commit: str = ""
    files: tuple[str, ...] = ()  # those that were changed, or would be
    related: tuple[str, ...] = ()  # the notes that a promotion linked to
    similar: str = ""  # the id of a library lesson that seems to say the same
    remarks: tuple[str, ...] = ()
    diff: str = ""  # only from a dry run, like the commit message
    message: str = ""


class Deliberation(Draft):
    """The draft of one verdict."""

    def __init__(self, workspace: Workspace, vault: VaultMap, dry_run: bool) -> None:
        super().__init__(vault)
        self.workspace = workspace
        self.dry_run = dry_run

    def set_properties(self, lesson: Lesson, changes: Changes) -> Lesson:
        return self.write(lesson.path, self.note(lesson).set_properties(changes).text)

    def is_personal(self, lesson: Lesson) -> bool:
        return library.is_personal(lesson, self.folders)

    def private(self, paths: Collection[str]) -> set[str]:
        """Those that no committed note may link to."""
        return kept_out_of_git(self.workspace, self, paths)

    def conclude(
        self, verdict: Verdict, lesson: Lesson, summary: str, *reasons: str, about: Lesson | None = None
    ) -> Outcome:
        """Applies the draft as one commit, whose body is `reasons`. A dry run gives the diff instead.

        `about` is the lesson that the commit names, where that is not the one that the verdict was given on. So none
        is made for a personal one, or for a workshop that git doesn't track.
        """
        about = about or lesson
        versions = (self.catalog.lessons[about.id], about)
        in_library = any(map(was_promoted, versions))
        if any(map(self.is_personal, versions)) or not (in_library or self.workspace.settings.workshop.track):
            return self.carry_out(verdict, lesson, summary)
        if in_library:
            Pages(self.workspace, self).update_library(self.lessons[about.id], self.lessons[lesson.id])
        return self.carry_out(verdict, lesson, summary, commit_message(verdict, about, *reasons), about.path)

    def carry_out(self, verdict: Verdict, lesson: Lesson, summary: str, message: str = "", *with_edits: str) -> Outcome:
        """Without a message nothing is committed."""
        applied = self.apply(message, with_edits)
        if not self.dry_run:
            pairs = ((self.catalog.lessons.get(each.id, each), each) for each in self.lessons.values())
            refresh_views(self.workspace, [each for pair in pairs if pair[0] != pair[1] for each in pair])
        outcome = Outcome(lesson.id, verdict, lesson.status, lesson.title, lesson.path, summary, applied.commit)
        shown = message if self.dry_run else ""
        return replace(outcome, files=applied.written, remarks=applied.remarks, diff=applied.diff, message=shown)

    def apply(self, message: str, with_edits: Collection[str] = ()) -> Applied:
        """With the draft's remarks. A dry run gives what it would write, and the diff."""
        plan = self.plan(message)
        if self.dry_run:
            # What git would see. The ignored workshop's side of a move is shown only when there is nothing else.
            seen = tuple(change for change in plan.changes if not is_under(change.path, self.folders.workshop))
            diff = plan_diff(Plan(seen) if seen and not self.workspace.settings.workshop.track else plan)
            return Applied(tuple(change.path for change in plan.changes), remarks=tuple(self.remarks), diff=diff)
        if message and plan.changes:
            prepare_merges(self.workspace)
        applied = apply_plan(self.workspace, plan, with_edits=with_edits)
        # With no commit to show it, the person would not know.
        lessons = {lesson.path for lesson in (*self.catalog.lessons.values(), *self.lessons.values())}
        own = [path for path in applied.written if not (message or path in lessons or self.vault.is_ours(path))]
        unseen = (f"Links in your note {path} were updated, and not committed." for path in own)
        return replace(applied, remarks=(*self.remarks, *applied.remarks, *unseen))


@contextmanager
def deliberating(workspace: Workspace, dry_run: bool) -> Iterator[Deliberation]:
    """Holds the vault's lock, and gives an empty draft over today's files."""
    with workspace.locked():
        if not dry_run:
            finish_interrupted(workspace)
            if workspace.unheeded_tombstone() and SessionStore(workspace.ledger).totals()[0]:
                raise VaultlearnError(
                    "`forget` was run in another copy of this vault, and this one has yet to follow.",
                    "Run `vaultlearn sync`, then run the command again.",
                )
            if not workspace.redaction_mark.exists():
                from vaultlearn.workspace.erasing import redact_stored

                redact_stored(workspace, new_draft(workspace))
        yield Deliberation(workspace, map_vault(workspace), dry_run)


def commit_message(verdict: Verdict, lesson: Lesson, *reasons: str) -> str:
    subject = shorten(f"{verdict.capitalize()}: {redact(one_line(lesson.title))}", LINE_WIDTH)
    wrapper = textwrap.TextWrapper(LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
    paragraphs = (wrapper.fill(shorten(redact(one_line(reason)), MAX_PARAGRAPH)) for reason in reasons if reason)
    return "\n\n".join([subject, *paragraphs, f"Lesson: {lesson.id}\nVerdict: {verdict}"]) + "\n"


def unless_merged(lesson: Lesson) -> Lesson:
    if lesson.status == "merged":
        heir = lesson.text_of(MERGED_INTO)
        raise VaultlearnError(f"{lesson.id} was merged into {heir}.", f"Give your verdict on {heir} instead.")
    return lesson


def unless_deleted(lesson: Lesson) -> Lesson:
    if lesson.properties.get(STUB):
        raise VaultlearnError(f"You deleted the note of {lesson.id}.", "Restore it, then run the command again.")
    return lesson


def was_promoted(lesson: Lesson) -> bool:
    """Also true of a lesson that has since been retired, or merged within the library."""
    return lesson.status in LIBRARY_STATUSES or (lesson.status == "merged" and "promoted" in lesson.properties)


def prepare_merges(workspace: Workspace, *, for_branch: bool = False) -> None:
    """Only a clone with commits of its own can meet a conflict, so this is done with each commit."""
    try:
        repository = git.find_repository(workspace.root)
        if repository and (for_branch or repository.has_remote()):
            merge_driver.register(repository, workspace.settings)
    except (git.GitError, OSError) as error:
        workspace.reporter.warn(f"git couldn't be set up to merge the library's lists of links: {error}")


def in_words(outcome: Outcome) -> str:
    commit = f" (commit {outcome.commit})" if outcome.commit else ""
    return "\n  ".join([f"{outcome.id}  {outcome.summary}{commit}", *outcome.remarks])
