"""Reads a note's properties as Obsidian does, and changes them by splicing, so that the rest stays as written."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache

import yaml
from frontmatter.default_handlers import YAMLHandler

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import PropertyValue
from vaultlearn.text.markdown import splice

BOM = "\ufeff"
MAX_HEADER_LENGTH = 65_536
MAX_NESTING = 32
UNQUOTED_WORDS = ("kind", "status", "standing")

_SHALLOW_LENGTH = 1_000  # too short to nest deeply enough to hurt the parser
# python-frontmatter misses a header after a BOM, takes a longer rule for one, and strips the body.
_HEADER = re.compile(r"\ufeff?---[ \t]*\r?\n(?:(?P<yaml>.*?)^---[ \t]*(?:\r?\n|\Z))?", re.DOTALL | re.MULTILINE)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_COMMENT = re.compile(r"""(?:"(?:\\.|[^"\\\n])*+"|'[^'\n]*+'|[^"'#\n])*+(?<=\s)(#[^\r\n]*)""")  # after a value


class BrokenHeaderError(VaultlearnError):
    def __init__(self, why: str, path: str = "A note") -> None:
        super().__init__(f"{path}: its properties can't be read: {why}.", "Correct the lines between the `---` marks.")
        self.why = why


def body_start(text: str) -> int:
    """Where the text after the header begins, whether or not the header is valid."""
    header = _HEADER.match(text)
    return header.end() if header and header["yaml"] is not None else int(text.startswith(BOM))


def read_properties(text: str) -> dict[str, PropertyValue]:
    """Flat values by lower-case name. Empty and nested values are left out."""
    header = _HEADER.match(text)
    if header and header["yaml"] is None:
        raise BrokenHeaderError("the closing `---` is missing")
    return dict(_load(header["yaml"])) if header else {}


def write_properties(text: str, wanted: Mapping[str, PropertyValue]) -> str:
    """The text with these properties and no other flat ones. A value that already holds is left as written."""
    before = read_properties(text)
    changed = {name: wanted.get(name) for name in {**before, **wanted} if not _same(before.get(name), wanted.get(name))}
    if not changed:
        return text
    if not (header := _HEADER.match(text)):
        return write_properties(splice(text, body_start(text), body_start(text), "---\n---\n"), wanted)
    start, end = header.span("yaml")
    head = text[:end]
    for name, value in changed.items():
        head = _replace(head, start, name, "" if value is None else f"{name}: {_render(name, value)}\n")
    if _load(head[start:]) != {name: value for name, value in {**before, **changed}.items() if value is not None}:
        raise BrokenHeaderError("they are laid out in a way that can't be edited safely")
    return head + text[end:]


def _same(old: PropertyValue | None, new: PropertyValue | None) -> bool:
    return old in (new, [new]) or new == [old]


def _render(name: str, value: PropertyValue) -> str:
    if isinstance(value, str):
        is_date = re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", value)
        if is_date or (name in UNQUOTED_WORDS and re.fullmatch(r"(?!false|null|true)[a-z]{4,}", value)):
            return value
    # YAML refuses these two code points unless they are escaped.
    return json.dumps(value, ensure_ascii=False).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")


def _replace(head: str, start: int, name: str, line: str) -> str:
    continuation = r"(?:(?:[ \t]*\r?\n)*+(?:[ \t]|-[ \t\r\n]|\])[^\n]*\n)*"
    entry = rf"(?im)^[\"']?{re.escape(name)}[\"']?[ \t]*:[^\n]*\n{continuation}"
    found = re.compile(entry).search(head, start) if name in head.lower() else None
    if found and (comment := _COMMENT.match(found[0])):
        line = line.replace("\n", f" {comment[1]}\n")
    return splice(head, *(found.span() if found else (len(head), len(head))), line)


@lru_cache(maxsize=2048)  # a header is read to check a change, before the next one, and when the vault is scanned
def _load(header: str) -> Mapping[str, PropertyValue]:
    if len(header) > MAX_HEADER_LENGTH:
        raise BrokenHeaderError(f"they are over {MAX_HEADER_LENGTH:,} characters long")
    try:
        depth = 0
        for event in yaml.parse(header, Loader=_Loader) if len(header) > _SHALLOW_LENGTH else ():
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise BrokenHeaderError(f"it nests more than {MAX_NESTING} deep")
        return YAMLHandler().load(header, Loader=_Loader) or {}
    except yaml.MarkedYAMLError as error:
        where = f" on line {error.problem_mark.line + 2}" if error.problem_mark else ""
        raise BrokenHeaderError(f"{error.problem}{where}") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise BrokenHeaderError("it is not valid YAML") from None


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """Without YAML 1.1's types, by which `no` is false and `2025-02-30` is an error."""

    def construct_document(self, root: yaml.Node) -> dict[str, PropertyValue]:
        if not isinstance(root, yaml.MappingNode):
            raise BrokenHeaderError("it is not a list of `name: value` lines")
        nodes: dict[str, yaml.Node] = {}
        for key, node in root.value:
            # A template's {{date}} is a key that is no scalar.
            if isinstance(key, yaml.ScalarNode) and nodes.setdefault(key.value, node) is not node:
                raise BrokenHeaderError(f"`{key.value}` is set twice")
        return {name.lower(): value for name, node in nodes.items() if (value := _value(node)) is not None}


def _value(node: yaml.Node) -> PropertyValue | None:
    if isinstance(node, yaml.SequenceNode):
        items = (_value(item) for item in node.value if isinstance(item, yaml.ScalarNode))
        return [str(item) for item in items if item is not None]
    if not isinstance(node, yaml.ScalarNode):
        return None
    text: str = node.value
    if not node.style and (number := _NUMBER.fullmatch(text)):
        return float(text) if number[1] else int(text)
    return (
        text
        if node.style
        else {"true": True, "false": False, "null": None, "~": None, "": None}.get(text.lower(), text)
    )
