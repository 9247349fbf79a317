"""The parts of log text that are kept. Each is redacted with the text around it in view, and only then cut."""

import re
from functools import lru_cache
from itertools import islice

from vaultlearn.text.redact import redact, redact_part
from vaultlearn.text.terminal import printable

CUT = " … "
_MARGIN = 200  # enough to see the name or the prefix that marks a secret
_LONGEST_SECRET = 4096
_ERROR_SEARCH = 20_000
_ERROR_WORD = re.compile(r"[Ee]rror|ERROR|FAIL|[Ff]ailed|[Ff]atal|panic|Exception|not found|denied")
_NOTE_CHARS = 8000
_MOST_OPTIONS = 8
_OPTION = re.compile(r"(?im)^[#* >-]{0,8}(?:(?:option|approach|alternative) [1-9a-d]\b|[1-9][.)] ).{0,110}")


def head(text: str, limit: int) -> str:
    if len(text) <= limit:
        return _whole(text)
    return _part(text, 0, limit).rstrip() + CUT.rstrip()


def head_and_tail(text: str, limit: int) -> str:
    if len(text) <= limit:
        return _whole(text)
    return _part(text, 0, limit // 2).rstrip() + CUT + _part(text, len(text) - limit // 2, len(text)).lstrip()


def failure(text: str, limit: int) -> str:
    """The head and the tail, and between them the first error that they would miss."""
    third = limit // 3
    error = _ERROR_WORD.search(text, third, min(len(text) - 2 * third, _ERROR_SEARCH))
    if len(text) <= limit or error is None:
        return head_and_tail(text, limit)
    start = max(text.rfind("\n", 0, error.start()) + 1, error.start() - third // 2, third)
    windows = (0, start, len(text) - third)
    return CUT.join(_part(text, first, first + third).strip() for first in windows)


def reply(text: str, limit: int) -> str:
    """The head and the tail, the openings of any options between them, and a memory note in full."""
    if len(text) <= limit:
        return _whole(text)
    before, _, rest = text.partition("<memory_note>")
    note, closed, after = rest.partition("</memory_note>")
    if closed:
        return f"{_with_options((before + after).strip(), limit)}\n<memory_note>{head(note, _NOTE_CHARS)}{closed}"
    return _with_options(text, limit)


def _with_options(text: str, limit: int) -> str:
    """So that a person's "the second one" can still be understood."""
    half = limit // 2
    options = list(islice(_OPTION.finditer(text, half, max(0, len(text) - half)), _MOST_OPTIONS))
    if not options:
        return head_and_tail(text, limit)
    middle = "\n".join(_part(text, *option.span()) for option in options)
    return f"{_part(text, 0, half).rstrip()} …\n{middle}\n… {_part(text, len(text) - half, len(text)).lstrip()}"


@lru_cache(maxsize=512)  # paths, commands and stock outputs come up again and again
def _whole(text: str) -> str:
    return redact(_clean(text))


def _part(text: str, start: int, end: int) -> str:
    before = ""
    if start:
        # Back to the start of a word, since a long token is known only by its first letters.
        earliest, latest = max(0, start - _LONGEST_SECRET), max(0, start - _MARGIN)
        word = max(text.rfind(" ", earliest, latest), text.rfind("\n", earliest, latest), earliest)
        before = _clean(text[word:start])
    kept = _clean(text[start:end])
    return redact_part(before + kept + _clean(text[end : end + _MARGIN]), len(before), len(before) + len(kept))


def _clean(text: str) -> str:
    return text if text.replace("\n", "").replace("\t", "").isprintable() else printable(text)
