"""Reads a TOML settings file into typed tables, and says what is wrong with one that doesn't fit."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args
from urllib.parse import urlsplit

import msgspec

from vaultlearn.config.atomic import replace_file
from vaultlearn.errors import NewerFormatError, VaultlearnError
from vaultlearn.text.decoding import read_text

FORMAT = 1
MAX_BYTES = 1 << 20

Count = Annotated[int, msgspec.Meta(ge=1)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of settings. An unknown name is an error, since a typo would otherwise do nothing in silence."""


T = TypeVar("T", bound=Table)


def require_address(name: str, value: str, example: str) -> None:
    """For a table's `__post_init__`. An empty value passes."""
    address = urlsplit(value)
    if value and (
        address.scheme not in ("http", "https") or not address.hostname or address.username or address.port == 0
    ):
        raise ValueError(f"`{name}` must be an address like {example}")


def load_table(path: Path, shape: type[T]) -> T:
    """A missing file means the defaults."""
    values = _parse(path)
    version = next((value for name, value in values.items() if name.lower() == "format"), FORMAT)
    if str(version).isdecimal() and int(version) > FORMAT:
        raise NewerFormatError(str(path), int(version), FORMAT)
    try:
        return msgspec.convert(_with_known_names(values, shape, path), shape, strict=False)
    except msgspec.ValidationError as error:
        problem = re.sub(r" - at `\$\.(.*)`", r" for `\1`", str(error))
        raise VaultlearnError(f"{path}: {problem}.", "Correct that setting, or remove it to get the default.") from None


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_BYTES).replace("\r\n", "\n").replace("\r", "\n"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise VaultlearnError(
            f"{path} is not valid TOML: {error}.", "Correct it. Put Windows paths in single quotes."
        ) from None


def _with_known_names(values: dict[str, Any], shape: type[Table], path: Path) -> dict[str, Any]:
    """Accepts names and choices in any letter case, and names with `-` for `_`."""
    defaults = shape()
    known = {}
    for written, value in values.items():
        name = written.lower().replace("-", "_")
        if name not in shape.__struct_fields__:
            choices = ", ".join(shape.__struct_fields__)
            raise VaultlearnError(f"{path}: `{written}` is not a setting there.", f"Use one of: {choices}.")
        if name in known:
            raise VaultlearnError(f"{path}: `{name}` is set twice, in different spellings.", "Keep one.")
        default = getattr(defaults, name)
        if isinstance(default, Table) and isinstance(value, dict):
            value = _with_known_names(value, type(default), path)
        elif isinstance(default, tuple) and isinstance(value, str):
            value = [value]
        known[name] = _as_listed(value, _choices(shape.__annotations__[name]))
    return known


def _choices(annotation: object) -> set[str]:
    """The words of any `Literal` in a setting's type."""
    return {annotation} if isinstance(annotation, str) else set().union(*map(_choices, get_args(annotation)))


def _as_listed(value: Any, choices: set[str]) -> Any:
    if isinstance(value, list):
        return [_as_listed(item, choices) for item in value]
    return value.lower() if isinstance(value, str) and value.lower() in choices else value


def save_setting(path: Path, names: tuple[str, ...], value: object) -> None:
    """Sets one value and keeps the rest of the file, comments included."""
    import tomlkit

    document = tomlkit.parse(read_text(path, MAX_BYTES) or f"format = {FORMAT}\n")
    table: Any = document
    for name in names[:-1]:
        table = table.setdefault(_spelling_in(table, name), tomlkit.table())
    table[_spelling_in(table, names[-1])] = value
    replace_file(path, tomlkit.dumps(document).encode())


def _spelling_in(table: dict[str, Any], name: str) -> str:
    return next((written for written in table if written.lower().replace("-", "_") == name), name)
