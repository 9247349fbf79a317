"""Chooses the instruction files that get a block. A new one never hides a file that an agent loads today."""

import os
import re
from pathlib import Path

from vaultlearn.config.export import AGENTS, Agent
from vaultlearn.delivery.views.site import Site
from vaultlearn.errors import VaultlearnError

SHARED, CLAUDE, GEMINI, OVERRIDE = "AGENTS.md", "CLAUDE.md", "GEMINI.md", "AGENTS.override.md"

_IMPORT = re.compile(r"(?<!\S)@((?:\.\.?/){0,3}AGENTS\.md)(?!\S)")


def instruction_files(site: Site) -> list[Path]:
    """One path for each real file, however many links lead to it."""
    wanted = [_read_by(site, agent) for agent in site.agents] if site.agents else _in_use(site)
    chosen = [path for path in wanted if path]
    if any(imports_shared(site, path) for path in chosen):
        chosen.append(site.root / SHARED)
    by_target: dict[str, Path] = {}
    for path in sorted(chosen, key=Path.is_symlink):
        by_target.setdefault(os.path.realpath(path), path)
    return list(by_target.values())


def imports_shared(site: Site, path: Path) -> bool:
    """Whether the file gets the project's AGENTS.md by an import, and so needs no block of its own."""
    shared = os.path.realpath(site.root / SHARED)
    if site.is_home or not os.path.exists(shared) or os.path.realpath(path) == shared:
        return False
    names = _IMPORT.findall((site.read(path) or b"").decode("utf-8-sig", "replace"))
    return needs_import(site, path) or any(os.path.realpath(path.parent / name) == shared for name in names)


def needs_import(site: Site, path: Path) -> bool:
    """Claude Code reads AGENTS.md only where there is no CLAUDE.md, so a new CLAUDE.md must import it."""
    return not site.is_home and path.name == CLAUDE and not path.exists() and (site.root / SHARED).exists()


def _in_use(site: Site) -> list[Path | None]:
    if site.is_home:
        return [_read_by(site, agent) for agent in AGENTS if site.serves(agent)]
    present = (site.root / SHARED, _claude_file(site), site.root / GEMINI)
    first = CLAUDE if _above(site, CLAUDE) and not _above(site, SHARED) else SHARED
    return [path for path in present if path.exists()] or [site.root / first]


def _read_by(site: Site, agent: Agent) -> Path | None:
    if site.is_home:
        return _read_at_home(site, agent)
    if agent == "gemini":
        return site.root / GEMINI
    own, other = (
        (_claude_file(site), site.root / SHARED) if agent == "claude" else (site.root / SHARED, site.root / CLAUDE)
    )
    if own.exists() or _above(site, own.name) or needs_import(site, own):
        return own
    hidden = other if other.exists() else _above(site, other.name)
    if hidden is None:
        return own
    if agent in ("opencode", "pi") and other.exists():
        return other
    raise VaultlearnError(
        f"A new {own.name} would hide {site.name(hidden)} from the agents that read it now.",
        f"Make {own.name} yourself, as a link to it or a copy of it, then export again. Nothing was changed.",
    )


def _read_at_home(site: Site, agent: Agent) -> Path | None:
    if agent == "cursor":
        return None  # it keeps a user's rules in its settings, not in a file
    own = site.folder_of(agent) / {"claude": CLAUDE, "gemini": GEMINI}.get(agent, SHARED)
    fallback = {"opencode": site.folder_of("claude") / CLAUDE, "pi": own.with_name(CLAUDE)}.get(agent)
    return fallback if fallback and fallback.exists() and not own.exists() else own


def _claude_file(site: Site) -> Path:
    nested = site.folder_of("claude") / CLAUDE
    return nested if nested.exists() and not (site.root / CLAUDE).exists() else site.root / CLAUDE


def _above(site: Site, name: str) -> Path | None:
    return next((folder / name for folder in site.root.parents if (folder / name).is_file()), None)
