"""A note for each session that gave evidence: what was asked, found, decided and touched."""

import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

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
from vaultlearn.workspace.lessons import Filed
from vaultlearn.workspace.pages import DISMISSED, Pages
from vaultlearn.workspace.transcripts import resume_command
from vaultlearn.workspace.workspace import Workspace

MAX_ITEMS = 12


def draft_session_notes(
    workspace: Workspace,
    draft: Draft,
    subjects: Pages,
    filed: Filed,
    visited: Callable[[str], Mapping[str, str]],
    changed: Iterable[Lesson],
    edited: Collection[str],
) -> dict[str, str]:
    """Returns each note's path, by session. `visited` gives each note that a session opened, and how.

    It looks at the sessions that have grown, that `changed` lessons gained or lost, and that `edited` ones rest on.
    A session is read only if it or its links have changed. A note that the person deleted stays deleted.
    """
    folder, sessions = f"{draft.folders.workshop}/sessions", SessionStore(workspace.ledger)
    found = {note.page[1]: path for path, note in draft.vault.pages.items() if note.page and note.page[0] == "session"}
    paths = {session: path for session, path in found.items() if draft.has_file(path)}
    store = SessionNoteStore(workspace.ledger)
    written = store.fingerprints() if (workspace.root / folder).is_dir() else {}
    due = store.outdated() & paths.keys()
    for lesson in changed:
        sightings = filed.get(lesson.id, lesson.evidence)
        quoted = () if lesson.status in DISMISSED else (*lesson.evidence, *evidence.sample(sightings))
        before = draft.catalog.lessons.get(lesson.id)
        if lesson.id in edited or not before or (before.path, before.status) != (lesson.path, lesson.status):
            due |= paths.keys() & _sessions(sightings if lesson.id in edited else quoted)
        due |= paths.keys() & (_sessions(quoted) ^ _sessions(before.evidence if before else ()))
        due.update(each.session for each in quoted if each.session not in written)
    for session_id in sorted(due):
        session, summary = None, sessions.summary(session_id)
        if not summary and session_id in written:  # its project has been excluded
            store.remove_sessions([session_id])
            if not pages.holds_writing(draft.editable_text(paths[session_id]) or "?"):
                draft.put(paths.pop(session_id), None)
        elif summary and session_id not in paths and (session := sessions.get(session_id)):
            paths[session_id] = draft.claim(folder, f"{times.day(session.started)} {session_title(session)}")
            draft.put(paths[session_id], _new_note(session))
        if not (path := paths.get(session_id)):
            continue
        taught = (draft.lessons[each] for each in filed.lessons_from(session_id))
        links = _links(draft, path, [each for each in taught if each.status not in DISMISSED], visited(session_id))
        project = [subjects.project_link(path, summary.project)] if summary and summary.project else []
        fingerprint = digest(repr((links, project))) + (summary.revision if summary else "")
        if (session or written.get(session_id) != fingerprint) and (text := draft.editable_text(path)) is not None:
            session = session or sessions.get(session_id)
            listing = _listing(session, links) if session else {**(pages.read_listing(text) or {}), **links}
            draft.put(path, pages.with_listing(Note(text).set_links({PROJECTS: project}).text, listing))
            if session:
                store.save(session_id, fingerprint)
    return paths


def _sessions(sightings: Iterable[Sighting]) -> set[str]:
    return {each.session for each in sightings}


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
