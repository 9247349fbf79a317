"""Our block inside a file that is the person's. Every byte outside it stays as it was."""

import re

from vaultlearn.errors import VaultlearnError
from vaultlearn.text.decoding import decode_text, encode_like
from vaultlearn.text.markdown import blocks, newline_of, splice

START = "<!-- vaultlearn:start (generated: edit the lessons' notes, then run `vaultlearn export`) -->"
END = "<!-- vaultlearn:end -->"
HEADING = "## Lessons from earlier sessions"

_MARKER = re.compile(r" {0,3}<!--\s*vaultlearn:(start|end)\b")
# A formatter may wrap a lesson's line, so an indented line and the line above it are read as one.
_WRAP = re.compile(r"\n[ \t]+(?=\S)")
_OUR_LINE = re.compile(rf"|{HEADING}|### Avoid|.*\[[a-z0-9]{{8}}\\?\]")


def with_block(name: str, content: bytes | None, lessons: str) -> bytes | None:
    """The file with these lines as its block. With none the block goes, and so does a file that was only that."""
    try:
        text = decode_text(content or b"", "surrogateescape")
    except UnicodeDecodeError:
        raise VaultlearnError(f"{name} is not valid UTF-16.", "Save it as UTF-8. Nothing was changed.") from None
    block = f"{START}\n\n{HEADING}\n\n{lessons}\n\n{END}"
    if span := _find(name, text):
        if not lessons and span[0] == 0 and not text[span[1] :].strip():
            return None
        text = splice(text, *span, block) if lessons else _remove(text, *span)
    elif not lessons:
        return content
    else:
        text = f"{block}\n" if content is None else _append(name, text, block)
    return encode_like(content or b"", text, "surrogateescape")


def lesson_ids_in(name: str, text: str) -> set[str]:
    """Those in the file's block."""
    span = _find(name, text)
    return set(re.findall(r"(?m)\[([a-z0-9]{8})\\?\]\s*$", text[span[0] : span[1]])) if span else set()


def _find(name: str, text: str) -> tuple[int, int] | None:
    markers = [(found[1], line) for line in blocks(text) if not line.fenced and (found := _MARKER.match(line.text))]
    if not markers:
        return None
    if [kind for kind, _ in markers] != ["start", "end"]:
        places = (f"`{kind}` on line {len(text[: line.end].splitlines())}" for kind, line in markers[:4])
        raise VaultlearnError(
            f"{name} has broken vaultlearn markers: {', then '.join(places)}.",
            f"Leave one start marker and one `{END}` after it, or remove the block. Nothing was changed.",
        )
    (_, start), (_, end) = markers
    for line in _WRAP.sub(" ", text[start.end : end.start]).splitlines():
        if not _OUR_LINE.fullmatch(line.strip()):
            raise VaultlearnError(
                f"{name} has a line of yours inside the vaultlearn block: {line.strip()[:80]}",
                "Move it outside the markers, or make it a lesson with `vaultlearn remember`. Nothing was changed.",
            )
    return start.start + start.text.index("<"), end.start + len(end.text)


def _append(name: str, text: str, block: str) -> str:
    """The file ends as it did, with or without a newline, which tells `_remove` how much was added."""
    if not all(each.closed for each in blocks(text)):
        raise VaultlearnError(f"{name} ends inside a code fence.", "Close the fence. Nothing was changed.")
    return splice(text, len(text), len(text), f"\n{block}\n" if text.endswith("\n") else f"\n\n{block}")


def _remove(text: str, start: int, end: int) -> str:
    newline = newline_of(text)
    before, after = text[:start], text[end:]
    if before.endswith(newline * 2):
        before = before.removesuffix(newline if after else newline * 2)
    return before + after.removeprefix(newline)
