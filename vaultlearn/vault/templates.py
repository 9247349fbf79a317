"""Renders a kind's template in Jinja's sandbox. A vault's own templates can arrive by `git pull`."""

from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import FunctionLoader, StrictUndefined
from jinja2.exceptions import SecurityError
from jinja2.sandbox import SandboxedEnvironment

from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import Lesson
from vaultlearn.text import inert
from vaultlearn.text.decoding import decode_text
from vaultlearn.text.markdown import blocks, sections
from vaultlearn.vault import evidence
from vaultlearn.vault.backlinks import RELATED
from vaultlearn.vault.files import MAX_NOTE_BYTES
from vaultlearn.vault.note import Note

SUFFIX = ".md.j2"
BUILT_IN = "default/"  # lets a vault's template extend the one that it replaces
MAX_REPEATS = 1000
TEXT_VARIABLES = ("title", "statement", "when", "id", "kind", "first_seen", "last_seen")


class _Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" or any(isinstance(each, int) and each > MAX_REPEATS for each in (left, right)):
            raise SecurityError("powers and large multiples are not allowed")
        return super().call_binop(context, operator, left, right)


def render_body(root: Path, folder: str, lesson: Lesson, body: str) -> str:
    """Lays the note's body out by the vault's template for its kind, in `folder`, else by ours."""
    spans = sections(body := body.replace("\r\n", "\n"))
    ends = [*(span.start for span in spans), len(body)]
    opening = body[: ends[0]].strip("\n")
    # Up to the next section, so that a `# heading` between two of them is kept too.
    left = [(span.heading, body[span.body_start : end].strip("\n")) for span, end in zip(spans, ends[1:], strict=True)]
    parts = [opening, *(content for _, content in left)]

    def section(heading: str, *synonyms: str, otherwise: str = "") -> str:
        """Takes the sections with any of these headings, and gives them under the first."""
        wanted = {name.casefold() for name in (heading, *synonyms)}
        found = "\n\n".join(content for name, content in left if name.casefold() in wanted and content.strip())
        left[:] = [(name, content) for name, content in left if name.casefold() not in wanted]
        return f"\n## {heading}\n\n{found or otherwise}\n" if found or otherwise else ""

    def other_sections(*but: str) -> str:
        """Takes what no `section` has taken, but for the evidence, the related notes and those named."""
        later = {name.casefold() for name in (evidence.HEADING, RELATED, *but)}
        return "".join(section(name) for name, _ in list(left) if name.casefold() not in later)

    def refusal(fault: str) -> VaultlearnError:
        fix = f"Correct it in {folder}/, or delete it there to use the built-in one."
        return VaultlearnError(f"The template for a {lesson.kind} {fault}. Nothing was changed.", fix)

    loader = FunctionLoader(partial(_load, root.resolve() / folder))
    jinja, rendered = _Sandbox(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True), ""
    variables: dict[str, object] = {name: inert.prose(getattr(lesson, name)) for name in TEXT_VARIABLES}
    variables |= {"scope": list(map(inert.prose, lesson.scope)), "sessions": lesson.sessions, "opening": opening}
    try:
        template = jinja.get_template(lesson.kind + SUFFIX)
        for piece in template.generate(variables, section=section, other_sections=other_sections):
            rendered += piece
            if len(rendered) > MAX_NOTE_BYTES:
                raise SecurityError("it writes more than a note may hold")
    except Exception as error:  # a template can raise anything
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        raise refusal(f"can't be rendered{line}: {error}") from None
    rendered = _tidy(rendered)
    if Note(f"---\n---\n{rendered}").statement != lesson.statement:
        raise refusal("must start with {{ opening }}, which holds the statement")
    if not all(_tidy(part).strip() in rendered for part in parts):
        raise refusal("leaves out a part of the note. It needs {{ other_sections() }}")
    return rendered


def _tidy(markdown: str) -> str:
    """One blank line between blocks, so that a template needn't count its newlines. Fences are left alone."""
    kept: list[str] = []
    for block in blocks(markdown):
        piece = markdown[block.start : block.end]
        if piece.strip() or (kept and kept[-1].strip()):
            kept.append(piece)
    return "".join(kept).rstrip("\n") + "\n"


def _load(folder: Path, name: str) -> str | None:
    bare, package = name.removeprefix(BUILT_IN), Path(__file__).parents[1]
    if not bare.endswith(SUFFIX) or Path(bare).name != bare:
        return None
    own = [folder / name] if name == bare and (folder / name).resolve().is_relative_to(folder) else []
    # Ours are inside the package in a wheel, and beside it in a checkout.
    places = (*own, package / "templates" / bare, package.parent / "templates" / bare)
    return next((decode_text(file.read_bytes()) for file in places if file.is_file()), None)
