"""Redacts every string in a JSON value."""

import contextlib
import json
from typing import Any

from vaultlearn.text.redact import PLACEHOLDER, redact
from vaultlearn.text.terminal import printable

MAX_NESTING = 32
_LONGEST_NAMED_SECRET = 512


def redact_value(value: Any, name: str = "", depth: int = 0) -> Any:
    """`name` is the key that holds it. Raises ValueError past MAX_NESTING."""
    if depth > MAX_NESTING:
        raise ValueError(f"it nests more than {MAX_NESTING} deep")
    if isinstance(value, dict):
        return {redact(printable(key)): redact_value(item, key, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_value(item, name, depth + 1) for item in value]
    if not isinstance(value, str):
        return value
    if name == "arguments":  # JSON within JSON, whose escapes would hide a secret's shape
        with contextlib.suppress(json.JSONDecodeError, RecursionError):
            return redact_value(json.loads(value), "", depth + 1)
    text = redact(printable(value))
    # A password has no shape of its own: only its key gives it away.
    named = f'{name}: "{text}"'
    return PLACEHOLDER if len(text) <= _LONGEST_NAMED_SECRET and redact(named) != named else text
