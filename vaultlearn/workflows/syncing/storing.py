"""Puts sessions into the ledger, under the right project, unless the person wants them left out."""

from msgspec.structs import replace

from vaultlearn.ledger.cursors import CursorStore
from vaultlearn.ledger.forgotten import ForgetList
from vaultlearn.ledger.session_store import SessionStore
from vaultlearn.model.session import Session
from vaultlearn.places import JUDGE_FOLDER
from vaultlearn.text.projects import plain_path
from vaultlearn.workflows.projects import Projects
from vaultlearn.workflows.workspace import Workspace

FILTERED = "sessions of projects that are filtered out"
FORGOTTEN = "forgotten sessions"
OUR_OWN = "sessions that vaultlearn itself started"


class Shelver:
    def __init__(self, workspace: Workspace) -> None:
        self.store = SessionStore(workspace.ledger)
        self.changed = False
        self._projects = Projects(workspace)
        self._forgotten = ForgetList(workspace.data_folder)
        self._cursors = CursorStore(workspace.ledger)
        self._filtered: set[tuple[str, str]] = set()
        self._replaced: set[str] = set()

    def shelve(self, session: Session, *, afresh: bool = False) -> str:
        """Returns why the session was left out, if it was. `afresh` drops what older readers made of it."""
        if f"/{JUDGE_FOLDER}" in plain_path(session.folder):
            return OUR_OWN
        session = replace(session, folder=session.folder or session.project)
        self._projects.learn_from(session)
        session = replace(
            self._forgotten.without_copies(session), project=self._projects.name(session.folder, session.origin)
        )
        if why := self._why_left_out(session):
            self._filtered.update([(session.folder, session.origin)] if why == FILTERED else ())
            return why
        self.changed |= self.store.save(session, afresh=afresh and session.id not in self._replaced)
        self._replaced.add(session.id)
        return ""

    def settle_projects(self) -> None:
        """Applies today's names and filters to every stored session. A new log can show two projects to be one."""
        self._projects.rename()
        removed = set()
        for header in self.store.headers():
            named = replace(header, project=self._projects.name(header.folder, header.origin))
            if self._why_left_out(named):
                removed.add(header.id)
            elif named.project != header.project:
                self.store.set_project(header.id, named.project)
                self.changed = True
        if removed:
            self.store.remove(removed)
            self._cursors.pass_over(removed)
            self.changed = True
        if any(self._projects.admits(*logged) for logged in self._filtered):
            self._cursors.retry_passed_over()

    def _why_left_out(self, session: Session) -> str:
        if self._forgotten.covers(session):
            return FORGOTTEN
        return "" if self._projects.admits(session.folder, session.origin) else FILTERED
