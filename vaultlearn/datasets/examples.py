"""Training examples, drawn from sessions and from review verdicts."""

import heapq
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from vaultlearn.model.lesson import Lesson, Sighting
from vaultlearn.model.session import Event, Reply, ToolCall, Turn
from vaultlearn.text.redact import redact
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import content_words, overlap

Message = dict[str, Any]

MAX_CONTEXT_CHARS = 6_000
MAX_TURN_CHARS = 3_000
# The same names whichever agent wrote the log: a tool's arguments, for a call's subject and its detail.
_ARGUMENTS = {
    "shell": ("command",),
    "read": ("path",),
    "edit": ("path", "text"),
    "search": ("pattern", "options"),
    "web": ("address", "question"),
}
_OTHER_ARGUMENTS = ("input", "detail")

MAX_ACTIONS_APART = 3  # between a mistake and its mending
MIN_OVERLAP = 0.5

MAX_RECORD_CHARS = 24_000
MAX_QUOTED_CHARS = 160
BAD_OUTCOMES = ("failed", "timeout", "denied", "rejected")

VERDICTS = {"promoted": "keep", "merged": "merge", "rejected": "drop"}
MAX_QUOTES = 5
MAX_NEIGHBOURS = 3
INSTRUCTION = (
    "Review this candidate lesson for a coding agent. "
    "Answer `keep`, `drop`, or `merge into` and the id of an existing lesson that says the same."
)


class Task(NamedTuple):
    """One request, the work on it, and how that ended."""

    request: Turn
    work: Sequence[Event]
    went_well: bool
    reaction: Literal["accepted", "corrected", "none"]  # the person's
    fixes: Mapping[str, str]  # the key of a failed call, and that of the call which got past it
    earlier: Sequence[Event] = ()  # the request before it and its answer, without which "yes" means nothing


class Example(NamedTuple):
    columns: dict[str, list[Message] | bool]
    source: str  # the key of the event, or the id of the lesson, that it is about
    at: str
    signal: str  # what gave it its label


class Chat:
    """With `native` tools, calls go in `tool_calls`. Otherwise they are text, which every chat template can show."""

    def __init__(self, *, native: bool = False) -> None:
        self.native = native

    def messages(self, events: Sequence[Event]) -> list[Message]:
        found: list[Message] = []
        for event in events:
            if isinstance(event, Turn):
                _add(found, {"role": "user", "content": shorten(redact(event.text), MAX_TURN_CHARS)})
            elif isinstance(event, Reply):
                _add(found, self.answer(event))
            elif isinstance(event, ToolCall):
                _add(found, self.answer(event))
                found.append(self._result(event))
        return found

    def answer(self, event: Reply | ToolCall) -> Message:
        if isinstance(event, Reply):
            return {"role": "assistant", "content": redact(event.text)}
        values = zip(_ARGUMENTS.get(event.action, _OTHER_ARGUMENTS), (event.subject, event.detail), strict=False)
        call = {"name": _tool_name(event), "arguments": {name: redact(value) for name, value in values if value}}
        if self.native:
            return {"role": "assistant", "content": "", "tool_calls": [{"type": "function", "function": call}]}
        return {"role": "assistant", "content": f"<tool_call>{json.dumps(call, ensure_ascii=False)}</tool_call>"}

    def prompt(self, request: Turn, work: Sequence[Event], earlier: Sequence[Event] = ()) -> list[Message]:
        """The request and the latest of the work on it, ending where the assistant speaks next."""
        end = len(work)
        while end and not isinstance(work[end - 1], Turn | ToolCall):
            end -= 1
        start, room = end, MAX_CONTEXT_CHARS
        while start and (room := room - size_of(work[start - 1])) > 0:
            start -= 1
        return self.messages([*earlier, request, *work[start:end]])

    def _result(self, call: ToolCall) -> Message:
        status = "" if call.outcome in ("ok", "unknown") else f"[{call.outcome}] "
        result = {"role": "tool", "content": f"{status}{redact(call.output)}".strip() or f"[{call.outcome}]"}
        return {**result, "name": _tool_name(call)} if self.native else result


def tool_schemas(example: Example) -> list[dict[str, Any]]:
    """The JSON schemas of the tools that it calls."""
    messages = (message for column in example.columns.values() if isinstance(column, list) for message in column)
    schemas = []
    for name in sorted({call["function"]["name"] for message in messages for call in message.get("tool_calls", ())}):
        properties = {argument: {"type": "string"} for argument in _ARGUMENTS.get(name, _OTHER_ARGUMENTS)}
        function = {"name": name, "parameters": {"type": "object", "properties": properties}}
        schemas.append({"type": "function", "function": function})
    return schemas


def up_to_last_answer(messages: list[Message]) -> list[Message]:
    answers = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
    return messages[: answers[-1] + 1] if answers else []


def size_of(event: Event) -> int:
    if isinstance(event, ToolCall):
        return 60 + len(event.subject) + len(event.detail) + len(event.output)
    return min(len(event.text), MAX_TURN_CHARS) if isinstance(event, Turn | Reply) else 0


def _tool_name(call: ToolCall) -> str:
    return call.tool if call.action == "other" else call.action


def _add(messages: list[Message], new: Message) -> None:
    """Chat templates want roles to alternate, so a reply and the call that follows it are one message."""
    if messages and messages[-1]["role"] == new["role"]:
        new = {**new, "content": f"{messages.pop()['content']}\n\n{new['content']}".strip()}
    messages.append(new)


class Mistake(NamedTuple):
    task: Task
    place: int  # of the wrong step in the task's work
    wrong: ToolCall
    right: ToolCall
    recovery: Sequence[Event]  # from the right step to the end of its task
    went_well: bool  # how that task ended
    correction: Turn | None = None  # the person's words, where it was they who objected

    @property
    def signal(self) -> str:
        if self.wrong.outcome != "ok":
            return self.wrong.outcome
        return "corrected" if self.correction else "failed"  # a pipe can hide a failure


def mistakes(tasks: Sequence[Task]) -> Iterator[Mistake]:
    for task, following in zip(tasks, [*tasks[1:], None], strict=False):
        yield from _recoveries(task)
        if following and following.went_well and (corrected := _corrected(task, following)):
            yield corrected


def actions(task: Task) -> list[tuple[int, ToolCall]]:
    """The calls that do something, and any other that the person refused, with their places."""
    calls = ((place, event) for place, event in enumerate(task.work) if isinstance(event, ToolCall))
    return [(place, call) for place, call in calls if call.action in ("shell", "edit") or call.outcome == "rejected"]


def _recoveries(task: Task) -> Iterator[Mistake]:
    calls = {event.key: (place, event) for place, event in enumerate(task.work) if isinstance(event, ToolCall)}
    for key, (place, wrong) in calls.items():
        if fix := calls.get(task.fixes.get(key, "")):
            yield Mistake(task, place, wrong, fix[1], task.work[fix[0] :], task.went_well)


def _corrected(task: Task, following: Task) -> Mistake | None:
    last = actions(task)[-MAX_ACTIONS_APART:]
    refused = [(place, call) for place, call in last[-1:] if call.outcome == "rejected"]
    for place, wrong in refused or (last[::-1] if task.reaction == "corrected" else []):
        for later, right in actions(following)[:MAX_ACTIONS_APART]:
            if right.outcome == "ok" and _replaces(right, wrong, following.request):
                return Mistake(task, place, wrong, right, following.work[later:], True, following.request)
    return None


def _replaces(right: ToolCall, wrong: ToolCall, correction: Turn) -> bool:
    if right.action != wrong.action:
        return False
    if wrong.action == "edit":
        return right.subject == wrong.subject and right.detail != wrong.detail
    old, new, said = (content_words(text) for text in (wrong.subject, right.subject, correction.text))
    # The person's words must explain the change: they name what came in, and what went out or what it was for.
    is_asked_for = (new - old) & said and (wrong.outcome == "rejected" or old & said or old & new)
    return bool(is_asked_for) or (wrong.outcome == "rejected" and old != new and overlap(old, new) >= MIN_OVERLAP)


def sft(tasks: Sequence[Task], chat: Chat) -> Iterator[Example]:
    """Each run of tasks that went well, in pieces of a size that can be trained on."""
    runs: list[list[Event]] = [[]]
    for task in tasks:
        events = [task.request, *task.work] if task.went_well else []
        if not events or sum(map(size_of, [*runs[-1], *events])) > MAX_RECORD_CHARS:
            runs.append([])
        runs[-1] += events
    for run in runs:
        if messages := up_to_last_answer(chat.messages(_opening(run))):
            yield Example({"messages": messages}, run[0].key, run[0].at, "ended well")


def preference(tasks: Sequence[Task], chat: Chat) -> Iterator[Example]:
    for mistake in mistakes(tasks):
        task, wrong = mistake.task, mistake.wrong
        prompt = chat.prompt(task.request, task.work[: mistake.place], task.earlier)
        chosen, rejected = [chat.answer(mistake.right)], [chat.answer(wrong)]
        if chosen != rejected:
            yield Example(
                {"prompt": prompt, "chosen": chosen, "rejected": rejected}, wrong.key, wrong.at, mistake.signal
            )


def unpaired(tasks: Sequence[Task], chat: Chat) -> Iterator[Example]:
    """A call that worked is good only in a task that went well: it may be what the person objected to."""
    for task in tasks:
        labelled: list[tuple[int, Message, str]] = [
            (place, chat.answer(call), call.outcome)
            for place, call in actions(task)
            if call.outcome in BAD_OUTCOMES or (call.outcome == "ok" and task.went_well and call.key not in task.fixes)
        ]
        if task.work and isinstance(last := task.work[-1], Reply) and task.reaction != "none":
            labelled.append((len(task.work) - 1, chat.answer(last), task.reaction))
        for place, answer, signal in labelled:
            prompt, event = chat.prompt(task.request, task.work[:place], task.earlier), task.work[place]
            is_good = signal in ("ok", "accepted")
            yield Example({"prompt": prompt, "completion": [answer], "label": is_good}, event.key, event.at, signal)


def revision(tasks: Sequence[Task], chat: Chat) -> Iterator[Example]:
    """The wrong step is in the prompt, so that a trainer puts no loss on it."""
    firsts: dict[str, Mistake] = {}
    for mistake in mistakes(tasks):
        if mistake.went_well:
            firsts.setdefault(mistake.task.request.key, mistake)
    for mistake in firsts.values():
        task, wrong = mistake.task, mistake.wrong
        path = [*task.work[: mistake.place + 1], *filter(None, [mistake.correction])]
        reflection = Reply(wrong.key, wrong.at, _reflection(mistake))
        completion = up_to_last_answer(chat.messages([reflection, *_opening(mistake.recovery)]))
        prompt = chat.prompt(task.request, path, task.earlier)
        yield Example({"prompt": prompt, "completion": completion}, wrong.key, wrong.at, mistake.signal)


def _reflection(mistake: Mistake) -> str:
    """Filled in from the log, so it claims no cause that the log doesn't show."""
    wrong, right = mistake.wrong, mistake.right
    step = f"My change to {wrong.subject}" if wrong.action == "edit" else f"`{_quoted(wrong.subject)}`"
    plan = "I'll redo it." if right.action == "edit" else f"I'll use `{_quoted(right.subject)}` instead."
    if mistake.correction:
        return f'{step} was not what you wanted: "{_quoted(mistake.correction.text)}". {plan}'
    ending = {"timeout": "timed out", "denied": "was not allowed"}.get(wrong.outcome, "failed")
    return f'{step} {ending}: "{_quoted(wrong.output)}". {plan}' if wrong.output else f"{step} {ending}. {plan}"


def _quoted(text: str) -> str:
    return shorten(one_line(text), MAX_QUOTED_CHARS)


def _opening(events: Sequence[Event]) -> Sequence[Event]:
    room = MAX_RECORD_CHARS
    for place, event in enumerate(events):
        if (room := room - size_of(event)) < 0:
            return events[:place]
    return events


def verdict_example(
    lesson: Lesson, quotes: Sequence[Sighting], library: Sequence[Lesson], heir: Lesson | None
) -> Example:
    """Every example lists its nearest lessons, so that being shown some doesn't give a merge away."""
    words = content_words(lesson.statement)
    others = (other for other in library if other.id != lesson.id and other != heir)
    nearest = heapq.nlargest(MAX_NEIGHBOURS, others, key=lambda other: overlap(words, content_words(other.statement)))
    shown = sorted([*filter(None, [heir]), *nearest][:MAX_NEIGHBOURS], key=lambda other: other.id)
    lines = [INSTRUCTION, "", f"Candidate ({lesson.kind}): {lesson.statement}"]
    if quotes:
        said = (f"- {each.role}: {shorten(one_line(each.quote), 300)}" for each in quotes[:MAX_QUOTES])
        lines += ["", "Evidence:", *said]
    if shown:
        lines += ["", "Existing lessons:", *(f"- {other.id}: {other.statement}" for other in shown)]
    verdict = VERDICTS[lesson.status]
    prompt: Message = {"role": "user", "content": redact("\n".join(lines))}
    answer: Message = {"role": "assistant", "content": f"merge into {heir.id}" if heir else verdict}
    return Example({"prompt": [prompt], "completion": [answer]}, lesson.id, quotes[0].at if quotes else "", verdict)
