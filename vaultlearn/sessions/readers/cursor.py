"""Cursor's agent transcripts, as JSON lines or as text. They hold no results, no ids and no working folder."""

import os
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from vaultlearn.model.session import Session
from vaultlearn.sessions.builder import SessionBuilder
from vaultlearn.sessions.logfile import SUB_AGENT, UNKNOWN, Fields, Log, Sample
from vaultlearn.sessions.user_text import between

_ROLE_LINE = re.compile(r"^(user|assistant):$", re.MULTILINE)
_MARKER = re.compile(r"^(\[(?:Thinking|Tool call|Tool result)\])", re.MULTILINE)
_ARGUMENT = re.compile(r"^ {1,8}(\w{1,40}): (.*)", re.MULTILINE)
_CLOCK = re.compile(
    r"([A-Z][a-z]{2})[a-z]* (\d\d?, \d{4}),? (\d\d?:\d\d)\s([AP]M)(?: \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\))?"
)


def recognises(sample: Sample) -> bool:
    if sample.record:
        return sample.record["role"] in ("user", "assistant") and isinstance(sample.record["message"], dict)
    return sample.head.lstrip().startswith("user:\n") and "<" in sample.head


def read(log: Log) -> Iterator[Session]:
    if log.path.parent.name == "subagents":
        log.skipped[SUB_AGENT] += 1
        return
    session = SessionBuilder(log, "cursor", log.path.stem)
    is_text = log.head.lstrip().startswith("user:")
    place = 0
    for line in _lines_of_text(log.text()) if is_text else log.objects():
        place += line["role"] in ("user", "assistant")
        _take(session, line, f"{session.id} {place}")
    folders = log.path.parts
    slug = folders[folders.index("agent-transcripts") - 1] if "agent-transcripts" in folders else ""
    found = session.folder_where(lambda folder: _slug(folder) == _slug(slug)) or _on_disk(slug)
    session.folder, session.is_unplaced = found or slug, not found
    yield session.build()


def _take(session: SessionBuilder, line: Fields, identity: str) -> None:
    text = line.text("message.content")
    if line["role"] == "user":
        take_prompt(session, identity, text)
    elif line["role"] == "assistant":
        session.replied(identity, None, text.rstrip().removesuffix("[REDACTED]"))
        for number, block in enumerate(line.parts("message.content")):
            if block["type"] == "tool_use":
                session.called(f"{identity} {number}", None, block.text("name"), block["input"])
    elif line["type"] != "turn_ended":
        session.log.skipped[UNKNOWN] += 1
    elif "abort" in f"{line['status']} {line['error']}".lower():
        session.interrupted(identity, None)


def take_prompt(session: SessionBuilder, identity: str, text: str) -> None:
    query = between(text, "user_query")
    session.said(f"{identity} {query}", _time(between(text, "timestamp")), query)


def _lines_of_text(text: str) -> Iterator[Fields]:
    pieces = _ROLE_LINE.split(text)
    for role, body in zip(pieces[1::2], pieces[2::2], strict=True):
        yield Fields({"role": role, "message": {"content": body if role == "user" else _blocks(body)}})


def _blocks(body: str) -> list[dict[str, Any]]:
    prose, *rest = _MARKER.split(body)
    blocks: list[dict[str, Any]] = [{"text": prose}]
    for marker, section in zip(rest[::2], rest[1::2], strict=True):
        own, _, after = section.partition("\n\n")
        if marker == "[Tool call]":
            name = own.partition("\n")[0].strip()
            blocks.append({"type": "tool_use", "name": name, "input": dict(_ARGUMENT.findall(own))})
        blocks.append({"text": after})
    return blocks


def _time(written: str) -> str | None:
    """Such as `Tuesday, Jun 2, 2026, 11:20 AM (UTC+8)`."""
    found = _CLOCK.search(written[:100])
    if not found:
        return written.strip() or None
    offset = f"{found[5] or '+'}{found[6] or '':0>2}{found[7] or '00'}"
    try:
        return datetime.strptime(" ".join([*found.groups()[:4], offset]), "%b %d, %Y %I:%M %p %z").isoformat()
    except ValueError:
        return None


def _on_disk(slug: str) -> str:
    drive, _, rest = slug.partition("-")
    return next(_folders_named(*((f"{drive}:/", _slug(rest)) if os.name == "nt" else ("/", _slug(slug)))), "")


def _folders_named(top: str, slug: str) -> Iterator[str]:
    """A slug doesn't tell a slash from a hyphen, so each folder that it could begin with is entered."""
    for name in sorted(next(os.walk(top), ("", [], []))[1]) if slug else ():
        if _slug(name) == slug:
            yield os.path.join(top, name)
        elif slug.startswith(start := f"{_slug(name)}-"):
            yield from _folders_named(os.path.join(top, name), slug.removeprefix(start))


def _slug(folder: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", folder.lower()).strip("-")
