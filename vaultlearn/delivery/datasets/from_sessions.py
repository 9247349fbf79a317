"""The four kinds of data set that are drawn from a session's tasks."""

from collections.abc import Iterator, Sequence

from vaultlearn.delivery.datasets.conversation import Chat, Message, size_of, up_to_last_answer
from vaultlearn.delivery.datasets.mistakes import Mistake, actions, mistakes
from vaultlearn.delivery.datasets.records import Example, Task
from vaultlearn.model.session import Event, Reply
from vaultlearn.text.terminal import one_line, shorten

RECORD_CHARACTERS = 24_000
QUOTED_CHARACTERS = 160
BAD_OUTCOMES = ("failed", "timeout", "denied", "rejected")


def sft(tasks: Sequence[Task], chat: Chat) -> Iterator[Example]:
    """Each run of tasks that went well, in pieces of a size that can be trained on."""
    runs: list[list[Event]] = [[]]
    for task in tasks:
        events = [task.request, *task.work] if task.went_well else []
        if not events or sum(map(size_of, [*runs[-1], *events])) > RECORD_CHARACTERS:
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
    return shorten(one_line(text), QUOTED_CHARACTERS)


def _opening(events: Sequence[Event]) -> Sequence[Event]:
    room = RECORD_CHARACTERS
    for place, event in enumerate(events):
        if (room := room - size_of(event)) < 0:
            return events[:place]
    return events
