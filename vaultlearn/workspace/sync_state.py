"""What one sync leaves for the next. Losing it costs time and nothing else."""

import hashlib
from typing import Self

import msgspec

from vaultlearn import __version__
from vaultlearn.ledger.database import Ledger
from vaultlearn.ledger.journals import read_feedback
from vaultlearn.ledger.sessions import SessionStore
from vaultlearn.workspace.workspace import Workspace

_MARK = f"sync:{__version__}"


class Settled(msgspec.Struct, frozen=True):
    """What a sync that left nothing to do saw, so that one with nothing new needn't load a miner."""

    inputs: str
    files: str
    judged: bool = False  # a judge had nothing left to ask


class SyncState(msgspec.Struct):
    """Each text is a digest of what a step depended on when it last finished. While it holds, the step is spared."""

    filters: str = ""  # under which logs were passed over and projects named
    conditions: str = ""  # the settings, written rules and judgements under which every cluster was aggregated
    notes: str = ""  # the person's own, as the miners that read notes saw them
    names: str = ""  # of the pages and the person's own notes, when candidates were last linked to them
    weighed: dict[str, str] = {}  # each lesson's note, as the last mining left it
    settled: Settled | None = None

    @classmethod
    def load(cls, ledger: Ledger) -> Self:
        return msgspec.json.decode(ledger.packed_mark(_MARK) or b"{}", type=cls)

    @classmethod
    def update(cls, ledger: Ledger, **changes: object) -> None:
        ledger.set_mark(_MARK, msgspec.json.encode(msgspec.structs.replace(cls.load(ledger), **changes)))


def inputs_of(workspace: Workspace) -> str:
    """Changes with anything outside the vault that a sync acts on."""
    revisions = SessionStore(workspace.ledger).digest()
    return digest_of(workspace.settings, workspace.user, revisions, read_feedback(workspace.data_folder))


def digest_of(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()
