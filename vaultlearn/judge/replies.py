"""What a model may answer, as a JSON schema for it and a strict reading for us."""

import json
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple

import msgspec
from msgspec import Struct

from vaultlearn.model.lesson import Kind
from vaultlearn.text.terminal import printable


class BadReplyError(Exception):
    """A refusal, or a reply that can't be read: worth asking again."""


MAX_REPLY_BYTES = 1 << 20

Holds = Literal["surely", "probably", "perhaps"]


class Add(Struct, frozen=True, kw_only=True):
    """A new lesson. Each kind has its own list in a reply, and its own fields."""

    kind: ClassVar[Kind]
    turns: list[int]
    statement: str
    title: str = ""
    topics: list[str] = []
    holds: Holds = "probably"


class Tip(Add, frozen=True, kw_only=True):
    when: str = ""


class Rule(Tip, frozen=True, kw_only=True):
    kind: ClassVar[Kind] = "correction"
    outright: bool = False


class Preference(Tip, frozen=True):
    kind = "preference"


class Fact(Rule, frozen=True):
    kind = "fact"


class Routine(Rule, frozen=True, kw_only=True):
    kind = "routine"
    chore: bool = False


class Recovery(Tip, frozen=True):
    kind = "recovery"


class JudgedProcedure(Tip, frozen=True):
    kind = "procedure"


class Decision(Add, frozen=True, kw_only=True):
    kind = "decision"
    question: str = ""
    rejected: list[str] = []
    reason: str = ""


class JudgedDiscovery(Add, frozen=True, kw_only=True):
    kind = "discovery"
    relied: list[int] = []
    symptom: str = ""
    error: str = ""
    cause: str = ""
    failed: str = ""
    fix: str = ""
    files: list[str] = []


class Mark(Struct, frozen=True):
    """Only the model's working. Once it has judged each passage by itself, it cites fewer that merely come near."""

    turn: int
    names: list[str]


class Agree(Struct, frozen=True):
    lesson: str
    turns: list[int]


class Rely(Agree, frozen=True):
    pass


class Contradict(Agree, frozen=True):
    pass


class Retire(Agree, frozen=True):
    pass


class Edit(Agree, frozen=True):
    statement: str


class Merge(Struct, frozen=True):
    lessons: list[str]
    into: str


class Reword(Struct, frozen=True):
    lesson: str
    statement: str


class Clash(Struct, frozen=True):
    lesson: str
    by: str


class Drop(Struct, frozen=True):
    lesson: str
    why: str = ""


class Doubt(Struct, frozen=True):
    lesson: str


class Generalise(Struct, frozen=True):
    lessons: list[str]
    statement: str
    title: str = ""


class Explain(Struct, frozen=True):
    principle: int
    lessons: list[str]


Operation = Add | Mark | Agree | Merge | Reword | Clash | Drop | Doubt | Generalise | Explain
Shape = Mapping[str, type[Operation]]  # a reply is an object with one list of operations under each name


class JudgeReply(NamedTuple):
    operations: list[Operation]
    invalid: int


def schema_of(shape: Shape) -> dict[str, Any]:
    """In the subset that strict structured output takes: no references, and every property required."""
    return _object({name: {"type": "array", "items": _fields(operation)} for name, operation in shape.items()})


def parse_reply(text: str, shape: Shape) -> JudgeReply:
    """An operation that doesn't fit is dropped and counted. A reply that is no such object at all is a fault."""
    lists = _json_object(text)
    if lists and not lists.keys() & shape.keys():
        raise BadReplyError(f"the reply has none of the lists {', '.join(shape)}")
    operations: list[Operation] = []
    invalid = 0
    for name, operation in shape.items():
        entries = lists.get(name) or []
        if not isinstance(entries, list):
            raise BadReplyError(f"`{name}` in the reply is not a list")
        for entry in entries:
            try:
                operations.append(msgspec.convert(entry, operation, strict=False))
            except (msgspec.ValidationError, UnicodeError):
                invalid += 1
    return JudgeReply(operations, invalid)


def _json_object(text: str) -> dict[str, Any]:
    """Models without structured output put reasoning, prose or a code fence around it."""
    if len(text) > MAX_REPLY_BYTES:
        raise BadReplyError("the reply is over 1 MiB")
    answer = printable(text.partition("</think>")[2] if text.lstrip().startswith("<think>") else text)
    start = answer.find("{")
    if start < 0 or answer.lstrip().startswith("["):
        raise BadReplyError("the reply is not a JSON object")
    try:
        found: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(answer, start)[0]
    except (ValueError, RecursionError) as error:
        raise BadReplyError(f"the reply is not valid JSON ({error})") from None
    return found


def _fields(operation: type[Operation]) -> dict[str, Any]:
    fields = {field.name: msgspec.json.schema(field.type) for field in msgspec.structs.fields(operation)}
    return _object({name: {"type": "string", **schema} for name, schema in fields.items()})


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
