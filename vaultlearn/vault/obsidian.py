"""The Obsidian settings that we follow. They are read, never written, and missing or broken ones mean defaults."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vaultlearn.text.decoding import decode_text


def read_settings(root: Path, name: str) -> dict[str, Any]:
    """One JSON file of the config folder, which may have been renamed to `.obsidian-something`."""
    for folder in (root / ".obsidian", *sorted(root.glob(".obsidian?*"))):
        try:
            values = json.loads(decode_text((folder / name).read_bytes()))
        except (OSError, ValueError, RecursionError):
            continue
        return values if isinstance(values, dict) else {}
    return {}


def exclusion_test(root: Path, warn: Callable[[str], None]) -> Callable[[str], bool]:
    """Whether a note is kept out of search: by "Excluded files", or as a template. It is still a link target."""
    filters = read_settings(root, "app.json").get("userIgnoreFilters")
    written = [item for item in filters if isinstance(item, str) and item] if isinstance(filters, list) else []
    if folder := str(read_settings(root, "templates.json").get("folder") or "").strip("/"):
        written.append(f"{folder}/")
    patterns = []
    for item in written:
        is_regex = len(item) > 2 and item[0] == item[-1] == "/"
        try:
            patterns.append(re.compile(item[1:-1] if is_regex else f"^{re.escape(item)}", re.IGNORECASE))
        except re.error as error:
            warn(f"Obsidian's excluded-files pattern {item} can't be read ({error}), so it is skipped.")
    return lambda path: any(pattern.search(path) for pattern in patterns)
