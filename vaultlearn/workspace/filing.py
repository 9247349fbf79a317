"""Files findings: their quotes in the ledger, and their notes in a draft of the workshop."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache

from msgspec.structs import replace

from vaultlearn.errors import VaultlearnError
from vaultlearn.graph.topics import topics_of
from vaultlearn.ledger.evidence import ProposalStore, SightingStore
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.model import times
from vaultlearn.model.lesson import (
    CHORE,
    GLOBAL_SCOPE,
    OPEN_STATUSES,
    SAID_KINDS,
    WORDED_BY,
    Finding,
    Lesson,
    Proposal,
    Sighting,
    Status,
    author_named,
    digest,
)
from vaultlearn.text.negation import opposes
from vaultlearn.text.projects import UNKNOWN_PROJECT
from vaultlearn.text.redact import PLACEHOLDER
from vaultlearn.vault import candidate, evidence
from vaultlearn.vault.candidate import Candidate, LinkTo, Tally
from vaultlearn.vault.catalog import heir_of
from vaultlearn.vault.draft import Draft
from vaultlearn.vault.files import is_under, safe_name
from vaultlearn.workspace.editor import absent_lessons
from vaultlearn.workspace.lessons import Filed
from vaultlearn.workspace.linking import link_notes
from vaultlearn.workspace.search import load_embedder
from vaultlearn.workspace.workspace import Workspace


def file_findings(
    workspace: Workspace,
    draft: Draft,
    findings: Iterable[Finding],
    edited: Collection[Lesson] | None = (),
) -> None:
    """Library notes and archived verdicts gain evidence in the ledger alone.

    Of the notes with no finding, only those that were `edited` (or for None, all) are counted and linked again.
    """
    filing = _Filing(workspace, draft)
    combined = filing.combine(findings)
    new = [each.statement for each in combined.values() if filing.is_new(each) and not each.properties.get(CHORE)]
    if len(new) > 1:  # linking will compare them
        load_embedder(workspace).embed_ahead(new)
    link_notes(workspace, draft, edited, filing.file(combined, edited))


class _Filing:
    def __init__(self, workspace: Workspace, draft: Draft) -> None:
        self.workspace = workspace
        self.draft = draft
        self.store = SightingStore(workspace.ledger)
        self.known = {**absent_lessons(workspace, draft.lessons), **draft.lessons}
        self.heirs = {self._heir(each.id) for each in self.known.values() if each.status == "merged"}
        sessions = SessionStore(workspace.ledger)
        self.undermined = set(map(self._heir, self.store.remove_turns(sessions.retracted())))
        self.filed = Filed(workspace, self.known)
        self.newest = sessions.newest()
        self.summary_of = cache(sessions.summary)
        self.paths = {lesson.id: lesson.path for lesson in draft.lessons.values()}

    def file(self, findings: dict[str, Finding], edited: Collection[Lesson] | None) -> set[str]:
        """Returns the ids of the lessons that gained evidence."""
        grown = {finding.id for finding in findings.values() if self._unfiled(finding)}
        for finding in findings.values():
            (self.store.replace if finding.is_afresh else self.store.file)(finding.id, finding.sightings)
        new = [finding for finding in findings.values() if self.is_new(finding)]
        # Every new note has its place before any is written, since they may link to each other.
        for finding in sorted(new, key=lambda finding: -finding.score):
            self.paths[finding.id] = self.draft.claim(self._folder(finding.kind, "seen"), finding.title)
        due = {*findings, *self.undermined, *(lesson.id for lesson in edited or ())}
        for lesson in list(self.draft.lessons.values()):
            if edited is not None and lesson.id not in due and not self._has_gone_stale(lesson):
                continue
            try:
                self._update(lesson, findings.get(lesson.id))
            except VaultlearnError as error:
                self.workspace.reporter.warn(f"{lesson.path} was not updated. {error.problem}")
        for finding in new:
            tally, path = self._tally(finding.id, finding), self.paths[finding.id]
            note = Candidate.new(finding, tally, self._links_from(path)).set_status(
                self._status(finding, tally.last_seen)
            )
            self.draft.write(path, _with_topics(note, finding).text)
        return grown

    def _unfiled(self, finding: Finding) -> set[str]:
        return {each.turn for each in finding.sightings} - {each.turn for each in self.filed.get(finding.id, ())}

    def combine(self, findings: Iterable[Finding]) -> dict[str, Finding]:
        combined: dict[str, Finding] = {}
        for finding in sorted(findings, key=self._would_reword_heir):
            if self._would_reword_heir(finding):
                finding = _as_evidence_for(self.known[self._heir(finding.id)], finding)
            first = combined.get(finding.id)
            combined[finding.id] = _joined(first, finding) if first else finding
        return {each.id: each for each in combined.values() if not self._is_long_past(each)}

    def _would_reword_heir(self, finding: Finding) -> bool:
        """The person chose its wording over the merged lesson's, and a miner can't tell their quotes apart."""
        if finding.id not in self.heirs:
            return self._heir(finding.id) != finding.id
        heir = self.known[finding.id]
        is_provisional = "title" not in heir.digests or PLACEHOLDER in heir.statement  # from release 0.2, or redacted
        is_other = finding.statement and digest(finding.statement) != heir.digests.get("statement")
        return bool(is_other) and not is_provisional and WORDED_BY not in finding.properties

    def _heir(self, lesson_id: str) -> str:
        return heir_of(lesson_id, self.known) if lesson_id in self.known else lesson_id

    def is_new(self, finding: Finding) -> bool:
        has_note = finding.id in self.known or finding.id in self.draft.catalog.unreadable_ids
        return bool(finding.sightings) and not has_note and not finding.withdrawn

    def _is_long_past(self, finding: Finding) -> bool:
        """Its note would go straight to the archive. Its signals are kept, and count if it comes up again."""
        last_seen = times.day(max((sighting.at for sighting in finding.sightings), default=""))
        return self.is_new(finding) and self._status(finding, last_seen) == "dormant"

    def _has_gone_stale(self, lesson: Lesson) -> bool:
        return lesson.status == lesson.digests.get("status") == "seen" and self._is_stale(lesson, lesson.last_seen)

    def _update(self, lesson: Lesson, finding: Finding | None) -> None:
        if finding and finding.doubt and lesson.status == "promoted":
            ProposalStore(self.workspace.ledger).file(Proposal("retire", lesson.id, finding.doubt), lesson.statement)
        if lesson.id in self.draft.duplicated or not self._is_live(lesson, finding):
            return
        tally = self._tally(lesson.id, finding)
        status = self._next_status(lesson, finding, tally)
        # Most notes have nothing new to show, and parsing them again is slow.
        if not finding and status == lesson.status and _shows(lesson, tally):
            return
        note = self.draft.note(lesson)
        if tally.first_seen:
            note.write_tally(tally)
        if finding and (WORDED_BY in finding.properties or WORDED_BY not in lesson.digests):
            text = _with_topics(note.write_finding(finding, self._links_from(lesson.path)), finding).text
            written = self.draft.write(lesson.path, text) if text != self.draft.text(lesson) else lesson
            lesson = self._retitle(lesson, written, finding.title)
            note = self.draft.note(lesson)
        if status == lesson.status:
            if note.text != self.draft.text(lesson):
                self.draft.write(lesson.path, note.text)
        elif "dormant" in (status, lesson.status) and is_under(lesson.path, self.draft.folders.workshop):
            self.draft.relocate(lesson, note.set_status(status).text, self._folder(lesson.kind, status))
        else:
            self.draft.write(lesson.path, note.set_status(status).text)

    def _retitle(self, before: Lesson, lesson: Lesson, title: str) -> Lesson:
        """When we have reworded it past our old title, or a judge has, and no note of the person's links to it."""
        is_same = lesson.statement == before.statement or safe_name(title) == lesson.title
        if is_same or not candidate.has_our_title(before):
            return lesson
        vault, note = self.draft.vault, self.draft.note(lesson)
        # A title from release 0.2 may be a stock phrase that only happens to share the statement's words.
        has_same_author = "title" in before.digests and lesson.worded_by == before.worded_by
        fits = candidate.title_fits(lesson.title, lesson.statement) and not opposes(lesson.title, lesson.statement)
        is_kept = fits and has_same_author and PLACEHOLDER not in before.statement
        if is_kept or any(vault.links_to(lesson.path, from_workshop=False)):
            return self.draft.write(lesson.path, note.claim_title(lesson.title).text)
        renamed = self.draft.relocate(lesson, note.claim_title(safe_name(title)).text, name=safe_name(title))
        self.paths[lesson.id] = renamed.path
        return renamed

    def _is_live(self, lesson: Lesson, finding: Finding | None) -> bool:
        if lesson.status != "dormant":
            return lesson.status in OPEN_STATUSES
        if finding and (finding.ready or finding.is_afresh) and lesson.digests.get("status") == "dormant":
            return bool(self._unfiled(finding)) or self._status(finding, lesson.last_seen) != "dormant"
        return bool(finding and self._unfiled(finding))

    def _next_status(self, lesson: Lesson, finding: Finding | None, tally: Tally) -> Status:
        if lesson.status != "dormant" and lesson.digests.get("status") != lesson.status:
            return lesson.status
        if finding is None and lesson.id in self.undermined:
            status: Status = "seen" if tally.first_seen else "dormant"
        elif finding is None:
            status = "dormant" if lesson.status == "seen" and self._is_stale(lesson, tally.last_seen) else lesson.status
        else:
            status = self._status(finding, tally.last_seen)
        return "seen" if status == "dormant" and lesson.status != "dormant" and lesson.is_reworded else status

    def _status(self, finding: Finding, last_seen: str) -> Status:
        if finding.withdrawn:
            return "dormant"
        return "ready" if finding.ready else "dormant" if self._is_stale(finding, last_seen) else "seen"

    def _is_stale(self, about: Lesson | Finding, last_seen: str) -> bool:
        # A decision is made once, and a rule that is obeyed is never repeated. Only a judge can tell such a rule.
        is_judged_rule = about.kind in SAID_KINDS and author_named(str(about.properties.get(WORDED_BY, ""))) == "judge"
        if about.kind == "decision" or (is_judged_rule and not about.properties.get(CHORE)):
            return False
        limit = self.workspace.settings.workshop.dormant_after_days
        return (
            bool(self.newest)
            and bool(last := times.stamp_of(last_seen))
            and times.days_between(last, self.newest) > limit
        )

    def _tally(self, lesson_id: str, finding: Finding | None) -> Tally:
        found, is_afresh = (finding.sightings, finding.is_afresh) if finding else ((), False)
        lesson, filed = self.known.get(lesson_id), [] if is_afresh else self.filed.get(lesson_id, [])
        floor = 0 if is_afresh or lesson_id in self.undermined else _floor(lesson, filed, found)
        everything = {sighting.turn: sighting for sighting in (*reversed(filed), *reversed(found))}.values()
        projects = {(self.summary_of(sighting.session) or sighting).project for sighting in everything}
        if lesson and "" in projects:
            projects.update(lesson.scope)
        days, hidden = sorted(times.day(sighting.at) for sighting in everything), self.store.hidden(lesson_id)
        return Tally(
            scope=tuple(sorted(projects - {"", GLOBAL_SCOPE, UNKNOWN_PROJECT})) or (GLOBAL_SCOPE,),
            sessions=max(floor, len({sighting.session for sighting in everything})),
            first_seen=days[0] if days else "",
            last_seen=days[-1] if days else "",
            sample=tuple(evidence.sample(each for each in everything if each.turn not in hidden)),
        )

    def _folder(self, kind: str, status: Status) -> str:
        return self.draft.folders.archive if status == "dormant" else f"{self.draft.folders.workshop}/{kind}"

    def _links_from(self, source: str) -> LinkTo:
        def link_to(note: str) -> str:
            path = self.paths.get(note) or (note if self.draft.has_file(note) else "")
            return self.draft.link(source, path) if path else ""

        return link_to


def _with_topics(note: Candidate, finding: Finding) -> Candidate:
    projects = {project.casefold() for project in note.scope}
    found = topics_of(note.statement, note.evidence, finding.topics)
    return note.write_topics([name for name in found if name.casefold() not in projects])


def _shows(lesson: Lesson, tally: Tally) -> bool:
    """Whether the note already has these counts and quotes."""
    quotes = {each.turn for each in lesson.evidence} == {each.turn for each in tally.sample}
    counts = (lesson.sessions, lesson.last_seen, lesson.scope) == (tally.sessions, tally.last_seen, tally.scope)
    return quotes and counts


def _as_evidence_for(heir: Lesson, finding: Finding) -> Finding:
    """Only a rule is weighed with all of its heir's quotes. Any other finding has seen too few to unready it."""
    is_whole = finding.id == heir.id and heir.kind in SAID_KINDS
    ready = (finding.ready or (heir.status == "ready" and not is_whole)) and not (finding.doubt or heir.is_chore)
    return Finding(heir.id, heir.kind, finding.sightings, ready=ready, doubt=finding.doubt, reasons=finding.reasons)


def _joined(first: Finding, later: Finding) -> Finding:
    headings = {section.heading for section in first.sections}
    return replace(
        first,
        sightings=first.sightings + later.sightings,
        sections=first.sections + tuple(section for section in later.sections if section.heading not in headings),
        properties={**later.properties, **first.properties},
    )


def _floor(lesson: Lesson | None, filed: Sequence[Sighting], found: Sequence[Sighting]) -> int:
    """The note's own count and the sessions since: what keeps a count from falling when the ledger was lost."""
    if lesson is None:
        return 0
    latest = max((sighting.at for sighting in filed), default="")
    since = {sighting.session for sighting in found if sighting.at > latest}
    return lesson.sessions + len(since - {sighting.session for sighting in filed})
