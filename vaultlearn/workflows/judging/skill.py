"""The shipped skill with which an agent answers the `files` back end."""

from importlib.resources import files
from pathlib import Path

from vaultlearn.config.files import replace_file
from vaultlearn.errors import VaultlearnError

NAME = "vaultlearn-judge"


def skill_text() -> str:
    return files("vaultlearn.llm").joinpath("skill", "SKILL.md").read_text(encoding="utf-8")


def install_skill(folder: Path) -> Path:
    path, content = folder.expanduser().absolute() / NAME / "SKILL.md", skill_text().encode()
    if path.exists() and path.read_bytes() != content:
        raise VaultlearnError(f"{path} exists, and differs from this release's.", "Delete it, then run this again.")
    replace_file(path, content)
    return path
