"""The place that an export goes to, and which of its files each agent reads."""

import os
from dataclasses import dataclass
from pathlib import Path

from vaultlearn.config.export import Agent
from vaultlearn.errors import VaultlearnError
from vaultlearn.hooks.loaded import agent_folder

MAX_FILE_BYTES = 2 << 20


@dataclass(frozen=True)
class Site:
    root: Path  # a project's root, or the home folder
    agents: tuple[Agent, ...] = ()  # those asked for; without any, what is there decides
    is_home: bool = False

    def folder_of(self, agent: Agent) -> Path:
        return Path(agent_folder(agent)) if self.is_home else self.root / f".{agent}"

    def serves(self, agent: Agent) -> bool:
        return agent in self.agents if self.agents else self.folder_of(agent).is_dir()

    def name(self, path: Path) -> str:
        """As shown, and as a plan holds it: joined to the root, it gives the path back."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def read(self, path: Path) -> bytes | None:
        if not path.exists():
            return None
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise VaultlearnError(
                f"{self.name(path)} is not a text file of at most 2 MiB.", "Move it aside. Nothing was changed."
            )
        return path.read_bytes()

    def refuse_if_outside(self, path: Path) -> None:
        """A cloned project's links could point at any file. Those in the home folder are the person's own."""
        target = Path(os.path.realpath(path))
        is_inside = target.is_relative_to(self.root) and ".git" not in target.relative_to(self.root).parts
        if not self.is_home and not is_inside:
            raise VaultlearnError(
                f"{self.name(path)} leads to {target}, outside the project's files.",
                "Replace the link with a real file or folder, or name other agents with --agent. Nothing was changed.",
            )
