"""Tells what a person wrote in a turn from what they pasted into it, by its layout."""

import re
from functools import lru_cache

MAX_LINE = 2000
MAX_LINES = 400

_FENCE = re.compile(r"\s{0,8}(?:```|~~~)")
_QUOTED = re.compile(r"\s{0,8}(?:[>|$❯›●⏺⎿│+@{}<\[]|//|/\*|--|==|#{1,6} |\*\*)|\s{4}|\t")
_MENTION = re.compile(r"@[\w./]|\[\[\w")
# How reviews, reports and logs are laid out, and people in a hurry don't write.
_REPORT = re.compile(
    r"^\W{0,8}(?:\d{1,2}\. )?\W{0,4}(?:high|medium|low|critical|major|minor|nit|p[0-3]|findings?)"
    r"(?: severity\b|\W{0,2}:)"
    r"|^#{1,6} \w|^\s{0,8}(?:[-*] |\d{1,2}\. )?\*\*\w|^traceback |^diff --git ",
    re.IGNORECASE,
)
_SEVERITY = re.compile(r"\W{0,4}\w{3,8} severity\W{0,4}$", re.IGNORECASE)
_OUTPUT = re.compile(
    r"\d\d:\d\d:\d\d|\.\w{1,4}:\d+:|^\s{0,8}(?:\w{0,40}(?:error|exception)|warning|fatal|npm err)[:!\[]", re.I
)
_INTRODUCTION = re.compile(
    r"\b(?:feedback|review|comments?|findings?|errors?|output|logs?|says|said|wrote|message|issue|ticket|fix|this|these"
    r"|got|response|suggestions?)\s?:(?:\s|$)",
    re.IGNORECASE,
)
_OWN_ORDER = re.compile(r"\b(?:remember|note|mind|rules?|always|never|told you|i said|follow|do)\b", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"[(\"'`]?[^\W\d_]+(?:['’-][^\W\d_]+)?[)\"'`]?[.,;:!?]{0,3}")


@lru_cache(maxsize=512)  # several miners ask about each turn
def own_paragraphs(text: str) -> tuple[tuple[str, ...], ...]:
    """The lines that read as typed, by paragraph. Each is a verbatim part of the text."""
    paragraphs = []
    for block in _blocks(text):
        typed = [line.strip().removesuffix("\\") for line in block if _is_prose(line)]
        # Output has lines of plain words too. Among other output, only the line that leads into it is the person's.
        if 3 * len(typed) < 2 * len(block):
            typed = typed[:1] if _is_prose(block[0]) else typed[-1:] if block[0].lstrip().startswith(">") else []
        paragraphs.append(typed)
    return tuple(tuple(paragraph) for paragraph in paragraphs if paragraph)


def _blocks(text: str) -> list[list[str]]:
    """Runs of lines outside code fences, up to where a paste with no marked end begins."""
    blocks: list[list[str]] = [[]]
    fenced, has_fences = False, "```" in text
    for whole in text.splitlines()[:MAX_LINES]:
        line = whole[:MAX_LINE]
        if _FENCE.match(line):
            fenced ^= line.count("```") != 2
            blocks.append([])
        elif fenced or not line.strip():
            blocks.append([])
        elif _REPORT.search(line):
            if _SEVERITY.match(line) and sum(map(len, blocks)) == 1:  # the line before it was the finding's title
                return []
            break
        else:
            lead = _lead_in(line)
            blocks[-1].append(lead or line)
            if lead and not has_fences:
                break
    return [block for block in blocks if block]


def _lead_in(line: str) -> str:
    """The words that announce a paste, as in "the bot left this comment: …"."""
    found = _INTRODUCTION.search(line)
    lead = line[: found.end()].strip() if found else ""
    return lead if lead and _is_prose(lead) and not _OWN_ORDER.search(lead[-40:]) else ""


def _is_prose(line: str) -> bool:
    if (_QUOTED.match(line) and not _MENTION.match(line)) or _OUTPUT.search(line[:60]):
        return False
    tokens = line.split()
    if not line.isascii() and len(line) > 12 * len(tokens):  # a script without spaces
        return True
    return 5 * sum(bool(_PLAIN_WORD.fullmatch(token)) for token in tokens if len(token) < 40) >= 2 * len(tokens)
