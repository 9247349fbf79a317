"""The exports made so far, so that one which falls out of step is noticed."""

import shlex
from pathlib import Path
from typing import Literal

import msgspec

from vaultlearn.config.export import Agent
from vaultlearn.config.files import replace_file
from vaultlearn.errors import NewerFormatError
from vaultlearn.vault.writing import read_if_present
from vaultlearn.workflows.workspace import Workspace

FORMAT = 1
REGISTER = "exports.json"

View = Literal["rules", "skills", "agents"]


class Export(msgspec.Struct, frozen=True):
    view: View
    root: str
    project: str
    agents: tuple[Agent, ...] = ()
    is_home: bool = False

    @property
    def command(self) -> str:
        place = ["--user"] if self.is_home else [self.root, "--project", self.project]
        return shlex.join(["vaultlearn", "export", self.view, *place, *(f"--agent={each}" for each in self.agents)])


def known_exports(workspace: Workspace) -> list[Export]:
    """Those whose folder is still there."""
    path = workspace.data_folder / REGISTER
    if (content := read_if_present(path)) is None:
        return []
    try:
        fields = msgspec.json.decode(content, type=dict)
        if (version := msgspec.convert(fields.get("format"), int)) > FORMAT:
            raise NewerFormatError(str(path), version, FORMAT)
        exports = msgspec.convert(fields.get("exports"), list[Export])
    except msgspec.DecodeError:
        workspace.reporter.warn(f"{path} is damaged, so earlier exports are not watched until you run them again.")
        return []
    return [each for each in exports if Path(each.root).is_dir()]


def note_export(workspace: Workspace, export: Export, *, wanted: bool) -> None:
    """A folder's latest export of a view is the one that is followed."""
    others = [each for each in known_exports(workspace) if (each.view, each.root) != (export.view, export.root)]
    register = {"format": FORMAT, "exports": [*others, export] if wanted else others}
    replace_file(workspace.data_folder / REGISTER, msgspec.json.encode(register), private=True)
