"""Finds what may be a note in a session: a Markdown file that it opened or edited, a wikilink, or a lesson's id."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from vaultlearn.mining.quoting import sighting_of
from vaultlearn.model.session import Event, Reply, Session, ToolCall, Turn
from vaultlearn.model.trail import Mention, Trail
from vaultlearn.text.shell import program_name, simple_commands
from vaultlearn.text.words import word_set

MAX_MENTIONS = 500  # of a session
MAX_NAME = 200
MAX_QUOTE = 300

_WIKILINK = re.compile(r"\[\[([^\[\]\n|#]{1,200}+)[^\[\]\n]{0,200}+\]\]")
_EXTENSION = re.compile(r"\.(?:md|MD)\b")
_ID_DIGITS = re.compile(r"[0-9a-f]{7}\b(?<=\b[g-z].{7})")  # found by its digits, which is far quicker
_BEFORE_A_FILE_NAME = re.compile(r"[\n`\"“(\[<@*]|\.md\b|\s(?=[/~]|\.{1,2}/|[A-Za-z]:\\)")
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:")
_VIEWERS = word_set("cat sed head tail less more bat nl type get-content")
_LISTING = re.compile(r"vaultlearn (?:list|show|review|status|sync|links|report)\b")


def trail_of(session: Session) -> Trail:
    mentions: dict[tuple[str, str, str, str], Mention] = {}
    step, prompted = 0, False
    for event in session.events:
        step += isinstance(event, Turn)
        prompted = prompted or shows_our_lists(event)
        for mention in _mentions(session, event, step, prompted) if len(mentions) < MAX_MENTIONS else ():
            mentions.setdefault((mention.target, mention.how, mention.sighting.role, mention.written_in), mention)
    resumed = bool(session.events) and session.events[0].at > session.started
    return Trail(session.id, session.started, session.parent, resumed, tuple(mentions.values())[:MAX_MENTIONS])


def shows_our_lists(event: Event) -> bool:
    """After this, a session may know of a candidate only because vaultlearn showed it."""
    if not isinstance(event, ToolCall) or event.action not in ("shell", "read"):
        return False
    return "Inbox.md" in event.subject or bool(_LISTING.search(event.subject))


def names_in(text: str, folder: str) -> Iterator[tuple[str, int]]:
    """Each name that may be a note's, with its offset."""
    for link in _WIKILINK.finditer(text):
        yield link[1].strip().removesuffix("\\").removesuffix(".md"), link.start()
    for end in (extension.start() for extension in _EXTENSION.finditer(text)):
        name = _BEFORE_A_FILE_NAME.split(text[max(0, end - MAX_NAME) : end])[-1]
        yield _located(unquote(name.strip()) + ".md", folder), end
    for digits in _ID_DIGITS.finditer(text):
        yield text[digits.start() - 1 : digits.end()], digits.start()


def _mentions(session: Session, event: Event, step: int, prompted: bool) -> Iterator[Mention]:
    if isinstance(event, Turn | Reply):
        for name, offset in names_in(event.text, session.folder):
            yield Mention(name, "named", sighting_of(session, event, _line_around(event.text, offset)), step, prompted)
    elif isinstance(event, ToolCall) and event.outcome in ("ok", "unknown"):
        for file in _note_files(event):
            path, sighting = _located(file, session.folder), sighting_of(session, event, file)
            yield Mention(path, "edited" if event.action == "edit" else "read", sighting, step, prompted)
            for name, offset in names_in(event.detail, "") if event.action == "edit" else ():
                written = sighting_of(session, event, _line_around(event.detail, offset))
                yield Mention(name, "named", written, step, prompted, written_in=path)


def _note_files(call: ToolCall) -> list[str]:
    paths = list(call.paths)
    if call.action == "shell" and ".md" in call.subject:
        viewing = (words for words in simple_commands(call.subject) if program_name(words[0]).lower() in _VIEWERS)
        paths = [word for words in viewing for word in words[1:]]
    return [path for path in paths if path.lower().endswith(".md")]


def _located(path: str, folder: str) -> str:
    return path if _ABSOLUTE.match(path) else posixpath.join(folder, path)


def _line_around(text: str, offset: int) -> str:
    start, end = max(0, offset - MAX_QUOTE // 2), offset + MAX_QUOTE // 2
    before, after = text[start:offset].rpartition("\n"), text[offset:end].partition("\n")
    opening = "…" if start and not before[1] else ""
    closing = "…" if end < len(text) and not after[1] else ""
    return f"{opening}{before[2]}{after[0]}{closing}".strip()
