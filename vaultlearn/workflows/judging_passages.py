"""The sliver of a session that a judge may see. It comes from the ledger, so it is already redacted."""

from collections.abc import Iterator, Sequence

from vaultlearn.llm.requests import Passage, Quote
from vaultlearn.mining.clauses import gist
from vaultlearn.mining.pasted import own_paragraphs
from vaultlearn.mining.said.cues import Exchange, exchanges, last_act
from vaultlearn.mining.said.orders import is_standing_order
from vaultlearn.model.lesson import Role, Sighting
from vaultlearn.model.moments import day
from vaultlearn.model.session import Event, Interruption, Reply, Session, ToolCall, Turn
from vaultlearn.text.shell import program_name, simple_commands
from vaultlearn.text.terminal import one_line, shorten
from vaultlearn.text.words import word_set, words

MAX_TYPED = 4000
MAX_PLAIN = 500  # a longer turn may hide a paste that has no layout to give it away
MAX_CLOSING_REMARK = 300
FEWEST_WORDS = {"corrections": 2, "routines": 1, "facts": 5, "decisions": 4}
CALLS_TO_RECOVER = 4
STEPS = range(3, 9)

_ASSENT = word_set("y n yes no yep nope ok okay continue go on ahead proceed do it retry try again thanks thank you")
_LOOKING = word_set("cd ls cat head tail grep rg find sed awk echo printf wc pwd sleep sort nl test which")


def passages_of(session: Session) -> Iterator[tuple[str, Passage]]:
    """Each with the prompt that reads it."""
    heading = f"{day(session.started)} {shorten(one_line(session.project), 40)} {session.id[-4:]}"
    for exchange in exchanges(session):
        turn = exchange.turn
        if not (typed := own_words(turn)):
            continue
        sighting = _sighting(session, turn, "person", typed, last_act(exchange.before))
        quotes = (Quote(sighting, plain=typed == turn.text.strip() and len(typed) <= MAX_PLAIN),)
        for name, fewest in FEWEST_WORDS.items():
            if len(words(typed)) >= fewest:
                yield name, Passage(typed, quotes, _context(exchange) if name == "corrections" else "", heading)
        if steps := _clean_run(exchange.after):
            done = _sighting(session, steps[0], "tool", "\n".join(_command(step) for step in steps))
            yield "successes", Passage(f"{shorten(typed, 100)} => {done.quote}", (Quote(done),), heading=heading)
    for failed, worked in _recoveries(session.calls):
        story = f"$ {_command(failed)}\n{shorten(failed.output, 200)}\n$ {_command(worked)}"
        yield "failures", Passage(story, (Quote(_sighting(session, failed, "tool", story)),), heading=heading)


def own_words(turn: Turn) -> str:
    """The turn with `…` for what was pasted into it, or nothing if it surely teaches nothing."""
    lines = [line for paragraph in own_paragraphs(turn.text) for line in paragraph]
    if turn.how in ("command", "answer"):  # bound to their task, unless they say otherwise
        lines = [line for line in lines if is_standing_order(line)]
    else:
        lines += _closing_remark(turn.text, lines)
    text, position = "", 0
    for line in lines:
        start = turn.text.find(line, position)
        gap = turn.text[position:start]
        text += (" … " if start < 0 or gap.strip() else gap) + line
        position = max(position, start + len(line))
    if _ASSENT.issuperset(words(gist(text[:MAX_TYPED]))):
        return ""
    return shorten((text + (" …" if turn.text[position:].strip() else "")).strip(), MAX_TYPED)


def _closing_remark(text: str, kept: Sequence[str]) -> list[str]:
    """People often paste a report, whose end nothing marks, and then say what they think of it."""
    last = text.rstrip().rpartition("\n\n")[2]
    if len(last) > MAX_CLOSING_REMARK or text.count("```") % 2 or "```" in last:
        return []
    return [line for paragraph in own_paragraphs(last) for line in paragraph if line not in kept]


def _context(exchange: Exchange) -> str:
    before = exchange.before
    if exchange.turn.how != "prompt" or any(isinstance(event, Interruption) for event in before[-1:]):
        return f"[stopped] {last_act(before)}"
    return next((event.text for event in reversed(before) if isinstance(event, Reply)), "") or last_act(before)


def _recoveries(calls: Sequence[ToolCall]) -> Iterator[tuple[ToolCall, ToolCall]]:
    """A failed command, and another way of running the same program that worked with no edit in between."""
    for place, failed in enumerate(calls):
        if failed.action == "shell" and failed.outcome in ("failed", "timeout", "denied"):
            for later in calls[place + 1 : place + 1 + CALLS_TO_RECOVER]:
                if later.action == "edit" or later.subject == failed.subject:
                    break
                if later.action == "shell" and later.outcome == "ok" and _programs(failed) & _programs(later):
                    yield failed, later
                    break


def _clean_run(events: Sequence[Event]) -> list[ToolCall]:
    calls = [event for event in events if isinstance(event, ToolCall)]
    if any(call.outcome != "ok" for call in calls) or any(isinstance(event, Interruption) for event in events):
        return []
    steps = [call for call in calls if call.action == "shell" and _programs(call)]
    return steps if len(steps) in STEPS else []


def _programs(call: ToolCall) -> set[str]:
    return {program_name(command[0]) for command in simple_commands(call.subject)} - _LOOKING


def _command(call: ToolCall) -> str:
    return shorten(one_line(call.subject), 100)


def _sighting(session: Session, event: Event, role: Role, quote: str, after: str = "") -> Sighting:
    return Sighting(event.key, session.id, session.agent, event.at, role, quote, after, session.project)
