"""Puts sessions into the ledger, under the right project, unless the person wants them left out."""

from msgspec.structs import replace

from vaultlearn.ledger.forgotten import ForgetList
from vaultlearn.ledger.session_store import SessionStore
from vaultlearn.model.session import Session
from vaultlearn.text.projects import plain_path
from vaultlearn.workflows.projects import Projects
from vaultlearn.workflows.workspace import Workspace

FILTERED = "sessions of projects that are filtered out"
FORGOTTEN = "forgotten sessions"
OUR_OWN = "sessions that vaultlearn itself started"
_JUDGE_FOLDER = "/vaultlearn-judge-"


class Shelver:
    def __init__(self, workspace: Workspace) -> None:
        self.store = SessionStore(workspace.ledger)
        self.changed = False
        self._projects = Projects(workspace)
        self._forgotten = ForgetList(workspace.data_folder)
        self._replaced: set[str] = set()

    def shelve(self, session: Session, *, afresh: bool = False) -> str:
        """Returns why the session was left out, if it was. `afresh` drops what older readers made of it."""
        if _JUDGE_FOLDER in plain_path(session.folder):
            return OUR_OWN
        session = replace(session, folder=session.folder or session.project)
        session = replace(session, project=self._projects.name(session.folder, session.origin))
        if why := self._why_left_out(session):
            return why
        self._projects.learn_from(session)
        self.changed |= self.store.save(session, afresh=afresh and session.id not in self._replaced)
        self._replaced.add(session.id)
        return ""

    def settle_projects(self) -> None:
        """Applies today's names and filters to every stored session. A new log can show two projects to be one."""
        self._projects.rename()
        for header in self.store.headers():
            named = replace(header, project=self._projects.name(header.folder, header.origin))
            if self._why_left_out(named):
                self.store.remove([header.id])
                self.changed = True
            elif named.project != header.project:
                self.store.set_project(header.id, named.project)
                self.changed = True

    def _why_left_out(self, session: Session) -> str:
        if self._forgotten.covers(session):
            return FORGOTTEN
        return "" if self._projects.admits(session.folder, session.origin) else FILTERED
