"""What runs detached: the sync at a session's end, and indexing. A failure is left for `doctor` to show."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from vaultlearn.errors import VaultlearnError
from vaultlearn.hooks.background import STARTING
from vaultlearn.hooks.journal import note_fault
from vaultlearn.sync.run import sync
from vaultlearn.workspace.workspace import open_workspace

# Long enough to outlast a hook that is only trying the lock.
LOCK_WAIT_SECONDS = 0.5
INDEXING_NICENESS = 10


def sync_in_background(vault: Path) -> None:
    try:
        with open_workspace(vault) as workspace:
            is_busy = True
            with suppress(VaultlearnError), workspace.locked(LOCK_WAIT_SECONDS):
                is_busy = False
            (workspace.data_folder / STARTING).unlink(missing_ok=True)
            if not is_busy:
                sync(workspace, unattended=True)
    except Exception as error:
        note_fault("The sync at a session's end", error)


def index_in_background(vault: Path, name: str) -> None:
    from vaultlearn.workspace.find import Finder
    from vaultlearn.workspace.search import GradualIndex, NoteSearch
    from vaultlearn.workspace.transcripts import ask_index

    if sys.platform != "win32":
        os.nice(INDEXING_NICENESS)
    try:
        with open_workspace(vault) as workspace:
            if name == "notes":
                GradualIndex(workspace, "notes").complete(NoteSearch(workspace).texts_to_embed)
            else:
                history = GradualIndex(workspace, "history")
                history.complete(lambda: ask_index(workspace, lambda index: Finder(workspace, index).texts_to_embed()))
    except Exception as error:
        note_fault("Indexing in the background", error)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        index_in_background(Path(sys.argv[1]), sys.argv[2])
    else:
        sync_in_background(Path(sys.argv[1]))
