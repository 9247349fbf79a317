"""The project that a hook fired in."""

import os
from collections.abc import Mapping

from vaultlearn.places import folders_upward
from vaultlearn.text.projects import Place, is_home, locate, matches


def project_name(folder: str, known: Mapping[str, Mapping[str, str]], aliases: Mapping[str, str]) -> str:
    """The name that syncs have given this place, else the one that the next sync is likely to give it."""
    place = locate(folder)
    origins, roots = known.get("origins", {}), known.get("roots", {})
    if name := origins.get(place.origin) or roots.get(place.root):
        return name
    for pattern in sorted(aliases, key=len, reverse=True):
        if matches(pattern, (place.short_name,), folder, place):
            return aliases[pattern]
    # Another repository of the same name doesn't get this one's lessons.
    if place.origin and place.short_name in origins.values():
        return place.origin
    return _project_around(place, roots) or place.short_name


def checkout_root(folder: str) -> str:
    """The top of this checkout or worktree, else the folder itself."""
    return next((up for up in folders_upward(folder) if os.path.exists(os.path.join(up, ".git"))), folder)


def changed_files(root: str) -> list[str]:
    """What git shows as changed on this branch or not yet committed. Nothing where git can't say."""
    import subprocess

    found = []
    for question in ("ls-files -z -o --exclude-standard", "diff -z --name-only HEAD", "diff -z --name-only origin..."):
        try:
            command = ["git", "--no-optional-locks", *question.split(), "--"]
            found += subprocess.run(command, cwd=root, capture_output=True, timeout=1).stdout.split(b"\0")
        except (OSError, subprocess.TimeoutExpired):
            break
    return [os.fsdecode(path) for path in found if path]


def _project_around(place: Place, roots: Mapping[str, str]) -> str:
    """A project that is not under git is known in its sub-folders too."""
    root = place.root
    while not place.is_checkout and (root := root.rpartition("/")[0]) and not is_home(root):
        if root in roots:
            return roots[root]
    return ""
