"""Real logs and vaults, which live beside the repository and are never copied into it."""

from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SHARED = REPOSITORY.parent / "shared"


def shared(path):
    """The path under ../shared, or a skip where it is absent."""
    if not (SHARED / path).exists():
        pytest.skip(f"needs ../shared/{path}, which is not part of the repository")
    return SHARED / path
