"""Text from logs, made safe to print."""

import re

_PLAIN_ASCII = bytes(range(32, 127)) + b"\n\t"
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|\][^\x07\x1b\n]{0,256}(?:\x07|\x1b\\))")
# Control characters but for tab and newline, bidi overrides, and the invisible tag letters that can hide a prompt.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff\U000e0000-\U000e007f]")
_LINE_BREAK = re.compile("\r\n?|[\x85\u2028\u2029]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def printable(text: str) -> str:
    """Drops terminal escapes and invisible controls, and makes every line break a newline."""
    unusual = text.encode(errors="surrogatepass").translate(None, _PLAIN_ASCII)
    if not unusual or unusual.decode(errors="surrogatepass").isprintable():
        return text
    text = _ESCAPE_SEQUENCE.sub("", _LINE_BREAK.sub("\n", text))
    return _SURROGATE.sub("\ufffd", _INVISIBLE.sub("", text))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, cut between words where there is a space to cut at."""
    if len(text) <= limit:
        return text
    head = text[: limit - 1]
    space = head.rfind(" ", limit * 2 // 3)
    return (head[:space] if space > 0 else head).rstrip() + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
