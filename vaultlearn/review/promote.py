"""`promote`: moves a candidate to the library, links it in, and commits that."""

import posixpath
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from vaultlearn.config.atomic import require_room
from vaultlearn.delivery.install import delivery_advice
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.evidence import WordingStore
from vaultlearn.model import times
from vaultlearn.model.lesson import WORDED_BY, Lesson
from vaultlearn.review import verdict
from vaultlearn.review.rewording import add_topics, fitting_title, taken_out_of
from vaultlearn.review.verdict import Deliberation, Outcome, deliberating, unless_deleted, unless_merged
from vaultlearn.review.withdraw import RETIREMENT
from vaultlearn.search.index import IndexUnavailableError
from vaultlearn.search.similarity import LIKELY, lesson_similarity
from vaultlearn.text.terminal import counted
from vaultlearn.text.words import words
from vaultlearn.vault import git, library, sharing
from vaultlearn.vault.backlinks import LINK_ITEM
from vaultlearn.vault.candidate import Candidate, wording_digest
from vaultlearn.vault.catalog import VaultMap
from vaultlearn.vault.files import is_under
from vaultlearn.vault.library import BRANCH
from vaultlearn.vault.links import note_title, whole_link_target
from vaultlearn.vault.note import LINKS_HEADING, REASONS_HEADING, TOPICS, Note
from vaultlearn.workspace.apply import apply_on_branch, plan_diff
from vaultlearn.workspace.linking import MAX_RELATED, relation, shared_subject
from vaultlearn.workspace.pages import Pages
from vaultlearn.workspace.search import Match, NoteSearch, text_of
from vaultlearn.workspace.workspace import Workspace

BOOKKEEPING = ("score", "needs-wording", "written-in", BRANCH)
# The second quotes the person's own instruction files, which a shared library must not carry.
FOR_REVIEW_ONLY = (REASONS_HEADING, "Already written down", LINKS_HEADING)
IN_LIBRARY = {"status": "promoted", "standing": "established"}
MAX_CONSIDERED = 20
INDEX_ROOM_BYTES = 4 << 20
MIN_CLOSE_COSINE = 0.45  # enough, with words in common
MIN_NEAR_COSINE = 0.35  # enough for a note that is also linked with a close one


class AlreadySaidError(VaultlearnError):
    def __init__(self, lesson: Lesson, twin: Lesson) -> None:
        super().__init__(
            f"The library seems to say this already, in {twin.id}: {twin.statement}",
            f"To merge them: vaultlearn merge {lesson.id} --into {twin.id}",
        )
        self.twin = twin


def promote(
    workspace: Workspace,
    lesson_id: str,
    *,
    statement: str | None = None,
    personal: bool = False,
    branch: str | None = None,
    stop_at_twin: bool = False,
    reason: str = "",
    day: str = "",
    dry_run: bool = False,
) -> Outcome:
    """Promoting what is already promoted changes nothing, and promoting a retired lesson brings it back.

    If the library seems to say the same, the outcome says so, or with `stop_at_twin` AlreadySaidError is raised.
    """
    with deliberating(workspace, dry_run) as draft:
        lesson = draft.lesson(lesson_id)
        if lesson.status in ("promoted", "retired") and not is_under(lesson.path, draft.folders.workshop):
            return _promote_again(draft, lesson, statement, personal or bool(branch))
        lesson = _as_worded(draft, unless_deleted(unless_merged(lesson)), statement, personal)
        related, twin = _find_relatives(draft, lesson)
        if twin and stop_at_twin:
            raise AlreadySaidError(lesson, twin)
        if twin:
            draft.remarks.append(str(AlreadySaidError(lesson, twin)))
        if (old := draft.lessons.get(lesson.text_of("supersedes"))) and old.status == "promoted":
            draft.remarks.append(f"It replaces {old.id}. Run: vaultlearn retire {old.id} --superseded-by {lesson.id}")
        if (waiting := lesson.text_of(BRANCH)) and waiting != branch:
            draft.remarks.append(f"It was also promoted on the branch {waiting}, which you needn't merge for it now.")
        promotion = _Promotion(draft, lesson, related, day or times.day(times.now()))
        reasons = (sharing.without_home_paths(lesson.statement), _grounds(lesson), reason)
        if branch is None:
            placed = promotion.place(draft)
            outcome = draft.conclude("promote", placed, f"Promoted to {placed.path}", *reasons)
            if not dry_run:
                WordingStore(workspace.ledger).set_promoted(placed.id, wording_digest(draft.text(placed)))
                outcome = replace(outcome, remarks=(*outcome.remarks, *delivery_advice(workspace, placed)))
        else:
            outcome = _promote_on_branch(draft, promotion, branch, reasons)
        return replace(outcome, related=tuple(promotion.related), similar=twin.id if twin else "")


def _promote_again(draft: Deliberation, lesson: Lesson, statement: str | None, elsewhere: bool) -> Outcome:
    problem = f"{lesson.id} is already in the library."
    if statement is not None and statement.split() != lesson.statement.split():
        raise VaultlearnError(problem, f"To reword it: vaultlearn revise {lesson.id} --statement TEXT")
    if elsewhere and not draft.is_personal(lesson):
        raise VaultlearnError(problem, f"Take it out first: vaultlearn revert {lesson.id}")
    if lesson.status == "promoted":
        return draft.conclude("promote", lesson, f"Already promoted, in {lesson.path}")
    promoted = draft.set_properties(lesson, {**IN_LIBRARY, **dict.fromkeys(RETIREMENT)})
    return draft.conclude("promote", promoted, "Brought back from retirement", "Brought back from retirement.")


def _as_worded(draft: Deliberation, lesson: Lesson, statement: str | None, personal: bool) -> Lesson:
    note = draft.note(lesson)
    if statement is not None:
        author = {WORDED_BY: "you"} if statement.split() != lesson.statement.split() else {}
        note.set_statement(statement).set_properties({"needs-wording": None, **author})
    worded = draft.write(lesson.path, note.set_properties({library.PERSONAL: True} if personal else {}).text)
    if worded.needs_wording or (statement is not None and not statement.strip()):
        raise VaultlearnError(
            f"{lesson.id} needs wording: its statement is what agents will get, and it doesn't yet stand alone.",
            f'Edit the first paragraph of {lesson.path}, or run: vaultlearn promote {lesson.id} --statement "…"',
        )
    return worded


class _Promotion:
    """Decides what the library's note says, and so what the commit carries."""

    def __init__(self, draft: Deliberation, lesson: Lesson, related: Mapping[str, str], day: str) -> None:
        self.lesson, self.is_personal = lesson, draft.is_personal(lesson)
        taken = sharing.TakenOut() if self.is_personal else taken_out_of(draft.workspace, lesson)
        WordingStore(draft.workspace.ledger).take_out(lesson.id, () if draft.dry_run else taken.stems)
        note = draft.note(lesson)
        if lesson.is_reworded or TOPICS not in lesson.digests:
            add_topics(note, lesson)
        if not self.is_personal:
            note = Candidate(draft.without_links_to(lesson.path, note.text, draft.private))
        taken.hide_in(note)
        note.replace_evidence(sharing.best_quotes(lesson, lesson.evidence, taken))
        text = _in_library_form(draft.workspace, note, lesson, day)
        self.text = text if self.is_personal else sharing.without_home_paths(text)
        if left := sorted(set(filter(taken.is_in, words(Note(self.text).body)))):
            draft.remarks.append(f"Its steps, code or your prose still hold what you took out: {', '.join(left)}.")
        self.title = fitting_title(lesson, taken)
        self.related = {path: why for path, why in related.items() if not taken.is_in(f"{note_title(path)} {why}")}

    def place(self, draft: Deliberation) -> Lesson:
        """Drafts the library note and its links both ways."""
        lesson, note, name = self.lesson, Note(self.text), self.title
        personal_folder = library.personal_folder(draft.folders)
        home = personal_folder if self.is_personal else draft.folders.library
        folder = home if self.is_personal else f"{home}/{library.FOLDER_NAMES[lesson.kind]}"
        if is_under(lesson.path, home):
            folder = posixpath.dirname(lesson.path)  # the person chose it
        if (
            not self.is_personal
            and (repository := git.find_repository(draft.workspace.root))
            and repository.has_remote()
        ):
            # Two clones may promote one title, and git can't merge two files added at one path.
            name = f"{name} ({lesson.id})"
            note.set_properties({} if "aliases" in lesson.properties else {"aliases": [self.title]})
        placed = draft.relocate(lesson, note.text, folder, name)
        titles = {each.path: each.title for each in draft.lessons.values()}
        for path in filter(draft.has_file, self.related):
            draft.add_link(placed.path, path, titles.get(path, ""), self.related[path])
            may_edit = path in titles or draft.workspace.settings.library.backlinks_in_own_notes
            if may_edit and (not self.is_personal or is_under(path, personal_folder)):
                draft.add_link(path, placed.path, placed.title)
        return Pages(draft.workspace, draft).link(placed) if self.is_personal else placed


def _in_library_form(workspace: Workspace, note: Candidate, lesson: Lesson, day: str) -> str:
    from vaultlearn.vault.templates import render_body  # Jinja is slow to load

    for heading in note.our_sections().keys() & FOR_REVIEW_ONLY:
        note.set_section(heading, "")
    if workspace.settings.library.private:
        sharing.drop_quotations(note.set_evidence([]), lesson)
    author = "you" if lesson.worded_by == "you" else lesson.text_of(WORDED_BY) or lesson.worded_by
    note.set_properties({**dict.fromkeys(BOOKKEEPING), **IN_LIBRARY, "promoted": day, WORDED_BY: author})
    note.digests.clear()
    note.body = render_body(workspace.root, workspace.settings.folders.templates, lesson, note.body)
    return note.text


def _grounds(lesson: Lesson) -> str:
    if not lesson.sessions or not lesson.first_seen:
        return ""
    span = lesson.first_seen if lesson.first_seen == lesson.last_seen else f"{lesson.first_seen} to {lesson.last_seen}"
    return f"A {lesson.kind} seen in {counted(lesson.sessions, 'session')}, {span}."


def _promote_on_branch(draft: Deliberation, promotion: _Promotion, branch: str, reasons: Sequence[str]) -> Outcome:
    """Commits from a temporary worktree. Of the live files, only the candidate changes: it leaves the inbox."""
    workspace, lesson, dry_run = draft.workspace, promotion.lesson, draft.dry_run
    if (repository := git.find_repository(workspace.root)) is None:
        raise VaultlearnError("--branch needs a git repository.", f"Make one: vaultlearn init {workspace.root} --git")
    if promotion.is_personal:
        raise VaultlearnError(f"{lesson.id} is personal, and is never committed.", "Promote it without --branch.")
    if branch == repository.current_branch():
        raise VaultlearnError(f"{branch} is the branch that you are on.", "Name another, or leave out --branch.")
    cache = workspace.cache_folder / "branch"
    with repository.worktree(branch, cache / "worktree", detached=dry_run) as checkout:
        there = Deliberation(workspace, VaultMap(checkout.root, draft.folders, cache, workspace.reporter), dry_run)
        placed = there.lessons.get(lesson.id)
        if placed is None or placed.status != "promoted":
            placed = promotion.place(there)
            Pages(workspace, there, draft.lessons.values()).update_library(placed)
        plan, commit = there.plan(verdict.commit_message("promote", placed, *reasons)), ""
        if not dry_run:
            commit = apply_on_branch(workspace, checkout, plan)
            verdict.prepare_merges(workspace, for_branch=True)
    waiting = draft.set_properties(lesson, {BRANCH: branch})
    draft.remarks += [*there.remarks, f"It leaves the inbox now, and is delivered once you merge {branch}."]
    outcome = draft.carry_out("promote", waiting, f"Promoted on the branch {branch}, to {placed.path}")
    files = tuple(change.path for change in plan.changes)
    return replace(outcome, commit=commit, files=files, diff=plan_diff(plan) * dry_run, message=plan.message * dry_run)


def _find_relatives(draft: Deliberation, lesson: Lesson) -> tuple[dict[str, str], Lesson | None]:
    """The notes to link to, each with its reason, and a lesson that seems to say the same."""
    search = NoteSearch(draft.workspace, draft.vault)
    try:
        (matches,) = search.nearest([lesson.statement], MAX_CONSIDERED)
    except IndexUnavailableError as error:
        # A full disk soon passes, while a promotion made without its links would stay so.
        require_room(draft.workspace.cache_folder, INDEX_ROOM_BYTES)
        draft.workspace.reporter.warn(f"Related notes were not looked for. {error}")
        matches = []
    listed, hidden = _listed_links(draft, lesson), {lesson.path}
    if not draft.is_personal(lesson):
        hidden |= draft.private([*listed, *(match.path for match in matches)])
    matches = [match for match in matches if match.path not in hidden and match.similarity >= MIN_NEAR_COSINE]
    related = {path: reason for path, reason in listed.items() if path not in hidden}
    for path, reason in _alike(search, draft, lesson, matches)[:MAX_RELATED]:
        related.setdefault(path, reason)
    others = ((draft.lessons[each.lesson_id], each.similarity) for each in matches if each.lesson_id in draft.lessons)
    scores = {other.id: lesson_similarity(lesson, other, cosine) for other, cosine in others}
    best = max(scores, key=scores.__getitem__, default="")
    return related, draft.lessons[best] if best and scores[best] >= LIKELY else None


def _listed_links(draft: Deliberation, lesson: Lesson) -> dict[str, str]:
    """The candidate's links to the library and the person's notes, but for reasons that rest on its old wording."""
    items = filter(None, map(LINK_ITEM.fullmatch, lesson.sections.get(LINKS_HEADING, "").splitlines()))
    reasons = {draft.resolver.resolve(lesson.path, whole_link_target(each["link"])): each["reason"] for each in items}
    return {
        path: reason
        for path, reason in reasons.items()
        if path and path in draft.vault.searchable and reason and ("came up" in reason or not lesson.is_reworded)
    }


def _alike(search: NoteSearch, draft: Deliberation, lesson: Lesson, matches: list[Match]) -> list[tuple[str, str]]:
    reasons, close = {}, {}
    for path, cosine, lesson_id in matches:
        bearing = relation(lesson, draft.lessons[lesson_id], cosine) if lesson_id in draft.lessons else ""
        if reason := bearing or shared_subject(lesson.statement, text_of(path, draft.vault.notes[path])):
            reasons[path] = reason
            if cosine >= MIN_CLOSE_COSINE:
                close[path] = cosine
    linked = search.neighbours(close) if close and len(close) < len(reasons) else {}
    return [(path, reasons[path]) for path in {**close, **linked} if path in reasons]
