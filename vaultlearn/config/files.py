"""Writes a file so that a crash leaves the old bytes or the new ones."""

import os
import shutil
from pathlib import Path


def replace_file(path: Path, content: bytes, *, private: bool = False) -> None:
    """Follows a symlink, and keeps an existing file's permissions."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # Dot-named, so that Obsidian and sync services pass over it.
    temporary = target.with_name(f".vaultlearn-{os.urandom(6).hex()}.tmp")
    try:
        with open(
            temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if private else 0o666)
        ) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists() and not private:
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)
