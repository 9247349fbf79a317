"""Writes a file so that a crash leaves the old bytes or the new ones."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Dot-named, so that Obsidian and sync services pass over it.
TEMPORARY_NAME = ".vaultlearn-{}.tmp"
# Windows refuses to replace a file while an editor, a virus scanner or one of our hooks has it open.
IN_USE_RETRY_SECONDS = (0.01, 0.05, 0.2, 0.5, 1.0) if sys.platform == "win32" else ()


def replace_file(
    path: Path, content: bytes, *, private: bool = False, last_check: Callable[[], None] = lambda: None
) -> None:
    """Follows a symlink, and keeps an existing file's permissions.

    `last_check` may raise to keep the old bytes. It is called when only the swap is left to do.
    """
    target = path.resolve() if path.is_symlink() else path
    if not target.parent.is_dir():
        target.parent.resolve().mkdir(parents=True, exist_ok=True)
    with _temporary_file(target.parent, content, 0o600 if private else 0o666) as temporary:
        if target.exists() and not private:
            shutil.copymode(target, temporary)
        for pause in IN_USE_RETRY_SECONDS:
            with suppress(PermissionError):
                last_check()
                os.replace(temporary, target)
                return
            time.sleep(pause)
        last_check()
        os.replace(temporary, target)


def require_room(folder: Path, size: int) -> None:
    """Raises the system's own error if this many bytes can't be written there."""
    with _temporary_file(folder, bytes(size), 0o600):
        pass


def remove_temporary_files(folder: Path) -> None:
    """Those of a writer that was killed."""
    for leftover in folder.glob(TEMPORARY_NAME.format("*")):
        leftover.unlink(missing_ok=True)


@contextmanager
def _temporary_file(folder: Path, content: bytes, mode: int) -> Iterator[Path]:
    path = folder / TEMPORARY_NAME.format(os.urandom(6).hex())
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        error.filename = str(folder)  # the person knows the folder, and not this name
        raise
    else:
        yield path
    finally:
        if path.exists():
            path.unlink()
