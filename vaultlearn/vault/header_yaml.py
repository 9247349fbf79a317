"""Loads a header the way Obsidian does, which PyYAML's defaults don't: `no`, `12:30` and `0123` are text."""

import re
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

MAX_NESTING = 32
_SHALLOW_LENGTH = 1_000  # too short to nest deeply enough to hurt the parser


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    def construct_scalar(self, node: yaml.ScalarNode) -> Any:
        return node.value if node.style else _typed(node.value)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue  # a template's {{date}}
            if key.value in mapping:
                raise ValueError(f"`{key.value}` is set twice")
            mapping[key.value] = self.construct_object(value, deep=True)
        return mapping


def load_mapping(source: str) -> dict[str, Any]:
    """Raises ValueError, saying why, unless the source is a mapping with unique names."""
    try:
        if len(source) > _SHALLOW_LENGTH:
            _refuse_deep_nesting(source)
        loaded = YAMLHandler().load(source, Loader=_Loader)
    except yaml.MarkedYAMLError as error:
        where = f" on line {error.problem_mark.line + 2}" if error.problem_mark else ""
        raise ValueError(f"{error.problem}{where}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError("it is not valid YAML") from error
    if loaded is not None and not isinstance(loaded, dict):
        raise ValueError("it is not a list of `name: value` lines")
    return loaded or {}


def _refuse_deep_nesting(source: str) -> None:
    depth = 0
    for event in yaml.parse(source, Loader=_Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_NESTING:
            raise ValueError(f"it nests more than {MAX_NESTING} deep")


def _typed(text: str) -> str | int | float | bool | None:
    if text.lower() in ("", "~", "null"):
        return None
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if number := re.fullmatch(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]+)?", text):
        return float(text) if number[1] else int(text)
    return text
