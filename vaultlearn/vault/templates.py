"""Renders a kind's template in Jinja's sandbox. A vault's own templates can arrive by `git pull`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import FunctionLoader, StrictUndefined
from jinja2.exceptions import SecurityError
from jinja2.sandbox import SandboxedEnvironment

from vaultlearn.errors import VaultlearnError
from vaultlearn.text.decoding import decode_text
from vaultlearn.vault.files import MAX_NOTE_BYTES

SUFFIX = ".md.j2"
BUILT_IN = "default/"  # lets a vault's template extend the one that it replaces
MAX_REPEATS = 1000


class _Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" or any(isinstance(each, int) and each > MAX_REPEATS for each in (left, right)):
            raise SecurityError("powers and large multiples are not allowed")
        return super().call_binop(context, operator, left, right)


def render_template(root: Path, folder: str, kind: str, variables: Mapping[str, object]) -> str:
    """The vault's template for the kind, in `folder`, else ours."""
    environment = _Sandbox(
        loader=FunctionLoader(lambda name: _load(root, folder, name)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    rendered = ""
    try:
        for piece in environment.get_template(kind + SUFFIX).generate(variables):
            rendered += piece
            if len(rendered) > MAX_NOTE_BYTES:
                raise SecurityError("it writes more than a note may hold")
    except Exception as error:  # a template can raise anything
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        raise template_error(folder, kind, f"can't be rendered{line}: {error}") from None
    return rendered


def template_error(folder: str, kind: str, fault: str) -> VaultlearnError:
    return VaultlearnError(
        f"The template for a {kind} {fault}. Nothing was changed.",
        f"Correct it in {folder}/, or delete it there to use the built-in one.",
    )


def _load(root: Path, folder: str, name: str) -> str | None:
    bare = name.removeprefix(BUILT_IN)
    if not bare.endswith(SUFFIX) or Path(bare).name != bare:
        return None
    own = root / folder / name
    if name == bare and own.is_file() and own.resolve().is_relative_to(root.resolve() / folder):
        return decode_text(own.read_bytes())
    built_in = _built_in_folder() / bare
    return built_in.read_text(encoding="utf-8") if built_in.is_file() else None


def _built_in_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "templates" if (package / "templates").is_dir() else package.parent / "templates"
