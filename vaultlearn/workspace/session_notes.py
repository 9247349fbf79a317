"""A note for each session that gave evidence: what was asked, found, decided and touched."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from vaultlearn.ledger.evidence import SessionNoteStore
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.mining.summary import asked_in, commits_in, edited_in, session_title
from vaultlearn.model import times
from vaultlearn.model.lesson import Lesson, Sighting, digest
from vaultlearn.model.session import Session
from vaultlearn.text import inert
from vaultlearn.vault import evidence, pages
from vaultlearn.vault.draft import Draft
from vaultlearn.vault.note import PROJECTS, Note
from vaultlearn.workspace.pages import DISMISSED, Pages
from vaultlearn.workspace.transcripts import resume_command
from vaultlearn.workspace.workspace import Workspace

MAX_ITEMS = 12


def sessions_to_draft(
    workspace: Workspace, filed: Mapping[str, Sequence[Sighting]], changed: Iterable[Lesson]
) -> set[str]:
    """Those that the lessons rest on, and those that have grown since their note was written."""
    written = SessionNoteStore(workspace.ledger).fingerprints()
    summaries = (each for each in SessionStore(workspace.ledger).summaries() if each.id in written)
    grown = {each.id for each in summaries if not written[each.id].startswith(digest(each.revision))}
    return grown | {each.session for lesson in changed for each in (*lesson.evidence, *filed.get(lesson.id, ()))}


def draft_session_notes(
    workspace: Workspace,
    draft: Draft,
    subjects: Pages,
    filed: Mapping[str, Sequence[Sighting]],
    visited: Mapping[str, Mapping[str, str]],
    changed: Iterable[Lesson] | None,
) -> dict[str, str]:
    """Returns each note's path, by session. `visited` has, by session, each note that it opened and how.

    Only the sessions of the `changed` lessons, if those are given, and those that have grown are looked at.
    A session is read only if it or its links have changed. A note that the person deleted stays deleted.
    """
    folder, sessions = f"{draft.folders.workshop}/sessions", SessionStore(workspace.ledger)
    found = {note.page[1]: path for path, note in draft.vault.pages.items() if note.page and note.page[0] == "session"}
    paths = {session: path for session, path in found.items() if draft.has_file(path)}
    store = SessionNoteStore(workspace.ledger)
    written = store.fingerprints() if (workspace.root / folder).is_dir() else {}
    taught: dict[str, dict[str, Lesson]] = defaultdict(dict)
    lessons = [lesson for lesson in draft.lessons.values() if lesson.status not in DISMISSED]
    for lesson in lessons:
        for sighting in filed.get(lesson.id, ()):
            taught[sighting.session][lesson.id] = lesson
    quoted = {
        sighting.session
        for lesson in (lessons if changed is None else changed)
        for sighting in (*lesson.evidence, *evidence.sample(filed.get(lesson.id, ())))
    }
    summaries = {each.id: each for each in sessions.summaries() if each.id in quoted or each.id in paths}
    # Written from this ledger and no longer in it: its project has been excluded.
    removed = (paths.keys() & written.keys()) - summaries.keys()
    store.remove_sessions(removed)
    for session_id in removed:
        if not pages.holds_writing(draft.editable_text(paths[session_id]) or "?"):
            draft.put(paths.pop(session_id), None)
    for session_id in sorted(paths.keys() | (summaries.keys() - written.keys())):
        session, summary = None, summaries.get(session_id)
        revision = digest(summary.revision if summary else "")
        if changed is not None and session_id not in quoted and written.get(session_id, revision).startswith(revision):
            continue
        if session_id not in paths and (session := sessions.get(session_id)):
            paths[session_id] = draft.claim(folder, f"{times.day(session.started)} {session_title(session)}")
            draft.put(paths[session_id], _new_note(session))
        path = paths[session_id]
        links = _links(draft, path, list(taught[session_id].values()), visited.get(session_id, {}))
        project = [subjects.project_link(path, summary.project)] if summary and summary.project else []
        fingerprint = revision + digest(repr((links, project)))
        if (session or written.get(session_id) != fingerprint) and (text := draft.editable_text(path)) is not None:
            session = session or sessions.get(session_id)
            listing = _listing(session, links) if session else {**(pages.read_listing(text) or {}), **links}
            draft.put(path, pages.with_listing(Note(text).set_links({PROJECTS: project}).text, listing))
            if session:
                store.save(session_id, fingerprint)
    return paths


def _new_note(session: Session) -> str:
    facts = {"agent": session.agent, "date": times.day(session.started)}
    return Note(pages.new_page("session", session.id)).set_properties(facts).text


def _links(draft: Draft, source: str, lessons: Sequence[Lesson], visited: Mapping[str, str]) -> pages.Listing:
    items = sorted((each.kind == "decision", f"- {draft.link(source, each.path, each.title)}") for each in lessons)
    return {
        "Found": [item for is_decision, item in items if not is_decision],
        "Decided": [item for is_decision, item in items if is_decision],
        "Notes": [f"- {draft.link(source, path)} · *{how}*" for path, how in sorted(visited.items())],
    }


def _listing(session: Session, links: pages.Listing) -> pages.Listing:
    resume, enter = resume_command(session), f"cd {shlex.quote(session.folder)} && " if session.folder else ""
    return {
        "Asked": _items(asked_in(session)),
        **links,
        "Files": _items([f"`{path}`" for path in edited_in(session)]),
        "Commits": _items(commits_in(session)),
        "Resume": _items([f"`{enter}{resume}`"] if resume else []),
    }


def _items(texts: Sequence[str]) -> list[str]:
    more = [f"- *and {len(texts) - MAX_ITEMS:,} more*"] if len(texts) > MAX_ITEMS else []
    return [*(f"- {inert.prose(text)}" for text in texts[:MAX_ITEMS]), *more]
