"""Whether an agent already has a lesson from its own instruction files or skills."""

import os
from collections.abc import Iterator
from functools import cached_property

from vaultlearn.agents.registry import AGENTS
from vaultlearn.paths import folders_upward
from vaultlearn.text.decoding import read_small_file

MAX_FILES = 200
MAX_IMPORT_HOPS = 4
CODEX_BYTES = 32_768


class Loaded:
    """Reads the files at the first question, so a hook with nothing to give doesn't read them."""

    def __init__(self, agent: str, folder: str, root: str) -> None:
        self._agent = agent
        self._root = root
        upward = folders_upward(folder)
        stops_at_root = agent not in ("claude", "pi") and root in upward
        self._folders = upward[: upward.index(root) + 1] if stops_at_root else upward

    def holds(self, lesson_id: str, statement: str, role: str) -> bool:
        texts = (self._instructions, self._skills) if role == "request" else (self._instructions,)
        statement = comparable(statement).rstrip(".")
        return any(lesson_id in text or statement in text for text in texts)

    @cached_property
    def _instructions(self) -> str:
        read = {"claude": self._of_claude, "gemini": self._of_gemini}.get(self._agent, self._of_others)
        return comparable(read(AGENTS[self._agent].folder(), AGENTS[self._agent].instructions))

    def _of_claude(self, own: str, names: tuple[str, ...]) -> str:
        found = [path for folder in self._folders for name in names if os.path.isfile(path := f"{folder}/{name}")]
        if all(os.path.normpath(os.path.dirname(path)) == own for path in found):
            found += [f"{folder}/AGENTS.md" for folder in self._folders]
        rules = [*_files(f"{own}/rules", ".md"), *_files(f"{self._root}/.claude/rules", ".md")]
        return _with_imports([f"{own}/CLAUDE.md", *found, *rules])

    def _of_gemini(self, own: str, names: tuple[str, ...]) -> str:
        settings = read_small_file(f"{own}/settings.json") + read_small_file(f"{self._root}/.gemini/settings.json")
        names += ("AGENTS.md",) if '"AGENTS.md"' in settings else ()
        return _with_imports([f"{folder}/{name}" for folder in (own, *self._folders) for name in names])

    def _of_others(self, own: str, names: tuple[str, ...]) -> str:
        project = "\n".join(_first(folder, names) for folder in reversed(self._folders))
        if self._agent == "cursor":
            return "\n".join([project, *map(read_small_file, _files(f"{self._root}/.cursor/rules", ".mdc"))])
        if self._agent == "codex":
            project = project.encode()[:CODEX_BYTES].decode(errors="ignore")
        personal = _first(own, names)
        if self._agent == "opencode" and not personal:
            personal = read_small_file(os.path.expanduser("~/.claude/CLAUDE.md"))
        return f"{personal}\n{project}"

    @cached_property
    def _skills(self) -> str:
        shared = {"claude": (), "opencode": (".agents", ".claude")}.get(self._agent, (".agents",))
        bases = [f"{base}/{name}" for base in (self._root, os.path.expanduser("~")) for name in shared]
        bases += [AGENTS[self._agent].folder(), f"{self._root}/.{self._agent}"]
        texts = (read_small_file(path) for base in bases for path in _files(f"{base}/skills", "SKILL.md"))
        # The model never sees a skill that only the person can invoke.
        return comparable("\n".join(text for text in texts if "disable-model-invocation: true" not in text))


def _with_imports(paths: list[str]) -> str:
    """The files' text, and that of the files which they name as `@path`."""
    texts: dict[str, str] = {}
    for _ in range(MAX_IMPORT_HOPS + 1):
        fresh = {path: read_small_file(path) for path in map(os.path.normpath, paths[:MAX_FILES]) if path not in texts}
        texts |= fresh
        paths = [
            os.path.join(os.path.dirname(path), os.path.expanduser(word[1:].rstrip(".,;")))
            for path, text in fresh.items()
            for word in text.split()
            if word.startswith("@") and not word.startswith(("@//", "@\\\\"))
        ]
    return "\n".join(texts.values())


def _first(folder: str, names: tuple[str, ...]) -> str:
    return next(filter(None, (read_small_file(os.path.join(folder, name)) for name in names)), "")


def _files(folder: str, ending: str) -> Iterator[str]:
    for _, (parent, _, names) in zip(range(MAX_FILES), os.walk(folder, followlinks=True), strict=False):
        yield from (os.path.join(parent, name) for name in names if name.endswith(ending))


def comparable(text: str) -> str:
    """Without what a copy may differ in: letter case, line breaks and Markdown's marks."""
    for mark in "`*\\":
        text = text.replace(mark, "")
    return " ".join(text.casefold().split())
