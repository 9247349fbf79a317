"""Makes planned changes on disk: inside the vault, atomically, and only over the bytes that were read."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from vaultlearn.config.atomic import replace_file
from vaultlearn.errors import EditedMeanwhileError, VaultlearnError
from vaultlearn.model.lesson import FileChange

WRITERS = 8  # of new files. A write is mostly a wait for the disk, which can flush many files at once


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def refuse_outside(root: Path, changes: Sequence[FileChange]) -> None:
    resolve = cache(Path.resolve)  # of folders, mostly
    for change in changes:
        file = root / change.path
        try:
            target = resolve(file) if file.is_symlink() else resolve(file.parent) / file.name
        except RuntimeError:
            raise VaultlearnError(f"{change.path} is behind a loop of symbolic links.", "Remove the loop.") from None
        if not target.is_relative_to(resolve(root)) or ".git" in target.parts[len(resolve(root).parts) :]:
            raise VaultlearnError(
                f"{change.path} leads to {target}, outside the vault's notes, so nothing was written.",
                "Replace the symbolic link with a real folder, or name another folder in vaultlearn.toml.",
            )


def refuse_if_edited(root: Path, changes: Sequence[FileChange]) -> None:
    for change in changes:
        if read_if_present(root / change.path) != change.before:
            raise EditedMeanwhileError(change.path)


def write_together(root: Path, changes: Sequence[FileChange]) -> None:
    """Makes the changes that are not yet made. If someone edited one of the files, undoes the others and raises.

    Deletions come last, so that a crash never leaves a moved note in neither place.
    """
    try:
        for change in sorted(changes, key=lambda change: change.after is None):
            if read_if_present(root / change.path) != change.after:
                _make(root, change)
    except EditedMeanwhileError:
        undo(root, changes)
        raise


def write_unless_edited(root: Path, changes: Sequence[FileChange]) -> list[str]:
    """Returns the paths that were skipped. A move, which is a deletion and then a creation, is skipped as a whole."""
    from concurrent.futures import ThreadPoolExecutor

    def skipped(group: Sequence[FileChange]) -> Sequence[FileChange]:
        with suppress(EditedMeanwhileError):
            write_together(root, group)
            return ()
        return group

    groups: list[list[FileChange]] = []
    for change in changes:
        if groups and groups[-1][-1].after is None and change.before is None:
            groups[-1].append(change)
        else:
            groups.append([change])
    # Among threads, the wait between the last check and the swap is long enough to lose an editor's save.
    left = [skipped(group) for group in groups if group[0].before is not None]
    with ThreadPoolExecutor(WRITERS) as pool:
        left += pool.map(skipped, (group for group in groups if group[0].before is None))
    return sorted(change.path for group in left for change in group)


def undo(root: Path, changes: Sequence[FileChange], even_if_edited: Collection[str] = ()) -> None:
    """Deletions come last here too."""
    for change in sorted(changes, key=lambda change: change.before is None):
        current = read_if_present(root / change.path)
        if current == change.after or change.path in even_if_edited:
            with suppress(EditedMeanwhileError):
                _make(root, FileChange(change.path, current, change.before))


def _make(root: Path, change: FileChange) -> None:
    """Looks for an edit at the last moment, since getting the new bytes on disk is slow enough for one to come."""
    refuse = partial(refuse_if_edited, root, [change])
    if change.after is None:
        refuse()
        (root / change.path).unlink(missing_ok=True)
    else:
        replace_file(root / change.path, change.after, last_check=refuse)
