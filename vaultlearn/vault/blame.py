"""When each line of a file was committed."""

from datetime import UTC, datetime
from pathlib import Path

from vaultlearn.model import moments
from vaultlearn.vault.git import GitError, _git, is_installed


def line_times(path: Path) -> dict[str, str]:
    """By the line's stripped text. Empty for a file outside a repository."""
    try:
        report = (
            _git(path.parent, "blame", "--line-porcelain", "--no-textconv", "--", path.name) if is_installed() else ""
        )
    except GitError:
        return {}
    times, at = {}, ""
    for line in report.split("\n"):
        if line.startswith("author-time "):
            at = moments.stamp(datetime.fromtimestamp(int(line.split()[1]), UTC))
        elif line.startswith("\t"):
            times[line.strip()] = at
    return times
