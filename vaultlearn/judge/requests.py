"""One narrow question to a model: its prompt, what its numbers stand for, and how it can fail."""

import hashlib
import json
from functools import cache
from importlib.resources import files
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from vaultlearn.judge import replies
from vaultlearn.judge.replies import BadReplyError, schema_of
from vaultlearn.model.lesson import SAID_KINDS, Kind, Sighting
from vaultlearn.text.redact import redact
from vaultlearn.text.words import count_tokens

TYPED_KINDS: frozenset[Kind] = SAID_KINDS | {"decision"}  # rest on the person's words
TOOL_KINDS: frozenset[Kind] = frozenset({"recovery", "procedure"})
FOUND_KINDS: frozenset[Kind] = TOOL_KINDS | {"discovery"}  # rest on the agent's work

_TAUGHT_AGAIN: replies.Shape = {
    "agree": replies.Agree,
    "edit": replies.Edit,
    "contradict": replies.Contradict,
    "retire": replies.Retire,
}
_COMPARED: replies.Shape = {
    "merge": replies.Merge,
    "contradict": replies.Clash,
    "retire": replies.Drop,
    "doubt": replies.Doubt,
}
_FOUND_AGAIN: replies.Shape = {"agree": replies.Agree, "relied": replies.Rely, "contradict": replies.Contradict}


class Prompt(NamedTuple):
    """Its wording is in `instructions/`, under its name."""

    shape: replies.Shape
    kinds: frozenset[Kind] = frozenset()  # of the known lessons that a reading is shown
    about_known: replies.Shape = MappingProxyType({})  # what else it may answer when there are some


PROMPTS = {
    "turns": Prompt(
        {
            "marks": replies.Mark,
            "rules": replies.Rule,
            "preferences": replies.Preference,
            "routines": replies.Routine,
            "facts": replies.Fact,
            "decisions": replies.Decision,
        },
        TYPED_KINDS,
        _TAUGHT_AGAIN,
    ),
    "diagnoses": Prompt(
        {"marks": replies.Mark, "discoveries": replies.JudgedDiscovery}, frozenset({"discovery"}), _FOUND_AGAIN
    ),
    "commands": Prompt(
        {"recoveries": replies.Recovery, "procedures": replies.JudgedProcedure}, TOOL_KINDS, _FOUND_AGAIN
    ),
    "references": Prompt(_FOUND_AGAIN),
    "tidy": Prompt({**_COMPARED, "edit": replies.Reword}),
    "reconcile": Prompt(_COMPARED),
    "principles": Prompt({"principles": replies.Generalise}),
    "reach": Prompt({"explains": replies.Explain}),
}

# Format 1 had a prompt for each kind. They are no longer asked, but a reply that was already written is taken up.
FORMER_PROMPTS: dict[str, type[replies.Add]] = {
    "corrections": replies.Rule,
    "routines": replies.Routine,
    "facts": replies.Fact,
    "decisions": replies.Decision,
    "failures": replies.Recovery,
    "successes": replies.JudgedProcedure,
}


def family_of(kind: Kind) -> frozenset[Kind]:
    """The kinds whose evidence may be pooled: the agent's work never counts towards what a person said."""
    return next((family for family in (TYPED_KINDS, FOUND_KINDS) if kind in family), frozenset({kind}))


@cache
def _text(name: str) -> str:
    return files(__package__).joinpath("instructions", f"{name}.md").read_text(encoding="utf-8")


class Quote(Struct, frozen=True, omit_defaults=True):
    sighting: Sighting
    plain: bool = False  # from a short turn, and apart from any paste, so surely the person's own words


class Passage(Struct, frozen=True, omit_defaults=True):
    """What a model cites by number: words from the logs, or a principle to test."""

    text: str
    quotes: tuple[Quote, ...] = ()  # each place where it occurs
    context: str = ""  # untrusted
    heading: str = ""  # names its session
    principle: str = ""
    worth: float = 0.0  # where only a sample is sent, the higher go first


class Listed(Struct, frozen=True):
    """What a model cites as L1, L2 and so on."""

    id: str
    line: str


class Request(Struct, frozen=True, omit_defaults=True):
    prompt_name: str
    passages: tuple[Passage, ...] = ()
    lessons: tuple[Listed, ...] = ()
    failures: int = 0  # syncs in which it got no usable reply

    @property
    def shape(self) -> replies.Shape:
        if former := FORMER_PROMPTS.get(self.prompt_name):
            return {"add": former, **_TAUGHT_AGAIN}
        prompt = PROMPTS[self.prompt_name]
        return {**prompt.shape, **(prompt.about_known if self.lessons else {})}

    @property
    def name(self) -> str:
        keys = [quote.sighting.turn for quote in self.quotes]
        return f"{self.prompt_name}-{hashlib.sha256(f'{keys}{self._listing}'.encode()).hexdigest()[:8]}"

    @property
    def schema(self) -> dict[str, Any]:
        return schema_of(self.shape)

    @property
    def instructions(self) -> str:
        prompt, names = PROMPTS[self.prompt_name], [self.prompt_name]
        if prompt.about_known and self.lessons:
            names.append("known" if prompt.kinds == TYPED_KINDS else "found")
        if prompt.kinds:
            names.append("passages")
        schema = json.dumps(self.schema, separators=(",", ":"))
        return "\n".join(
            [*map(_text, names), f"Reply with one JSON object and nothing else, in this schema:\n{schema}\n"]
        )

    @property
    def material(self) -> str:
        """Redacted once more, since a request may have been planned under weaker rules."""
        return redact(self._listing)

    @property
    def _listing(self) -> str:
        lines = ["# Known lessons"] if self.lessons else []
        lines += [f"L{number} {lesson.line}" for number, lesson in enumerate(self.lessons, 1)]
        if self.passages:
            lines.append("# Principles" if self.prompt_name == "reach" else "# Passages")
        heading = ""
        for number, passage in enumerate(self.passages, 1):
            if passage.heading != heading:
                lines.append(f"## {(heading := passage.heading)}")
            lines.append(f"{number} {passage_line(passage)}")
        return "\n".join(lines) + "\n"

    @property
    def text(self) -> str:
        return f"{self.instructions}\n{self.material}"

    @property
    def tokens(self) -> int:
        return count_tokens(f"{self.instructions}\n{self._listing}")

    @property
    def quotes(self) -> list[Quote]:
        return [quote for passage in self.passages for quote in passage.quotes]

    def halves(self) -> list["Request"]:
        """Empty when it can't be split."""
        if middle := len(self.passages) // 2:
            return [replace(self, passages=part) for part in (self.passages[:middle], self.passages[middle:])]
        if not self.passages and (middle := len(self.lessons) // 2) > 1:
            return [replace(self, lessons=part) for part in (self.lessons[:middle], self.lessons[middle:])]
        return []


def passage_line(passage: Passage) -> str:
    count = f" ×{len(passage.quotes)}" if len(passage.quotes) > 1 else ""
    context = f" after {quoted(passage.context)}" if passage.context else ""
    return f"{quoted(passage.text)}{count}{context}"


def quoted(text: str) -> str:
    """On one line and in quotes, so that it can't pose as another passage or as our instructions."""
    return json.dumps(" ".join(text.split()), ensure_ascii=False)


class BusyError(Exception):
    """A rate limit, a time-out or an outage: worth waiting for."""

    def __init__(self, problem: str, retry_after: float = 0.0) -> None:
        super().__init__(problem)
        self.retry_after = retry_after


class TooLongError(BadReplyError):
    """The request or its reply didn't fit the model: worth asking in halves."""
