"""Adds to and removes from a JSON file's text, keeping every other byte. Comments and trailing commas are allowed."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

MAX_DEPTH = 64
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = r"\ufeff|//[^\n]*|/\*.*?(?:\*/|\Z)"
_ITEM_START = re.compile(r"[^\s,:]")
_read_value = json.JSONDecoder().raw_decode


class JsonNode:
    """A value, with its place in a text of plain JSON. It starts at its key, if it has one."""

    value: Any

    def __init__(self, plain: str, after: int = 0, parent: "JsonNode | None" = None) -> None:
        self._plain = plain
        self.parent = parent
        self.start = self.opening = self._next(after)
        self.key = ""
        if parent and isinstance(parent.value, dict):
            self.key, key_end = _read_value(plain, self.start)
            self.opening = self._next(key_end)
        self.value, self.end = _read_value(plain, self.opening)

    @cached_property
    def children(self) -> "list[JsonNode]":
        found, offset = [], self.opening + 1
        while isinstance(self.value, dict | list) and self._next(offset) < self.end - 1:
            found.append(JsonNode(self._plain, offset, self))
            offset = found[-1].end
        return found

    def child(self, key: str) -> "JsonNode | None":
        return next((child for child in reversed(self.children) if child.key == key), None)

    def _next(self, offset: int) -> int:
        return next(_ITEM_START.finditer(self._plain, offset)).start()


def parse(text: str) -> JsonNode:
    """Raises ValueError."""
    plain = _blanked(_blanked(text, _COMMENT), r",(?=\s*+[\]}])")
    steps = (1 if bracket in "[{" else -1 for bracket in re.findall(rf"{_STRING}|([][{{}}])", plain) if bracket)
    if max(accumulate(steps), default=0) > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    json.loads(plain)
    return JsonNode(plain)


def insertion(text: str, path: Sequence[str], value: object) -> tuple[int, str]:
    """Where to put what text, in the file's own layout, for the value to be at `path`. "" there is a list's end."""
    container, (key, *missing) = parse(text), path
    while missing and (inner := container.child(key)):
        container, (key, *missing) = inner, missing
    if not isinstance(container.value, dict if key else list):
        raise ValueError(f"`{container.key or 'the whole file'}` is not {'an object' if key else 'a list'}")
    for name in reversed(missing):
        value = {name: value} if name else [value]
    newline = "\r\n" if "\r\n" in text else "\n"
    unit = found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    line = text[text.rfind("\n", 0, container.opening) + 1 :]
    outer = newline + line[: len(line) - len(line.lstrip(" \t"))]
    written = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=unit, ensure_ascii=False)
    item = f"\n{written}".replace("\n", outer + unit)
    if container.children:
        return container.children[-1].end, f",{item}"
    return container.opening + 1, item + ("" if "\n" in text[container.opening : container.end] else outer)


def without(text: str, node: JsonNode) -> str:
    """The comma after it goes too, or else the one before it."""
    before, after = text[: node.start].rstrip(), text[node.end :]
    if "//" in before.rpartition("\n")[2]:
        before = text[: node.start].rstrip(" \t")  # the line break may end a comment
    if following := re.match(r"\s*,", _blanked(after, _COMMENT)):
        return before + after[: following.end() - 1] + after[following.end() :]
    if (ahead := _blanked(before, _COMMENT).rstrip()).endswith(","):
        return before[: len(ahead) - 1] + before[len(ahead) :] + after
    return before + after.lstrip()


def _blanked(text: str, pattern: str) -> str:
    """With spaces for whatever fits the pattern outside strings, so that offsets and line numbers stay."""
    return re.sub(rf"(?s)({_STRING})|{pattern}", lambda found: found[1] or re.sub(".", " ", found[0]), text)
