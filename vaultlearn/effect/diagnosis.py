"""Why a lesson isn't working, each finding with the one command that acts on it."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from vaultlearn.effect.measurement import Measurement, Opportunity, stumbles_rose
from vaultlearn.effect.standing import Record
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson
from vaultlearn.model.moments import day
from vaultlearn.model.proposal import Proposal
from vaultlearn.text.terminal import counted

Trouble = Literal["harmful", "contradicted", "gone", "idle", "ignored", "undelivered", "general"]

SEVERAL_PROJECTS = 3
UNDELIVERED_FROM = 3  # opportunities without a repeat, none of which got the lesson
RECENT = 20  # the opportunities that say whether it is delivered and followed now


class Diagnosis(Struct, frozen=True):
    finding: Trouble
    detail: str
    command: str


class Remedy(NamedTuple):
    diagnosis: Diagnosis
    proposal: Proposal | None = None  # the same change for `review`, where it needs no more than a yes


class Case(NamedTuple):
    """All that is known about one promoted lesson."""

    lesson: Lesson
    measurement: Measurement
    before: Sequence[Opportunity]
    after: Sequence[Opportunity]
    record: Record
    projects: Collection[str]  # where it has come up
    successor: Lesson | None  # a later lesson that says the opposite
    gone: str  # a sentence on what it names that no longer exists
    idle_since: str
    unserved: Collection[str]  # agents that could have the hooks, and don't
    is_request: bool  # it is given only when the person asks for its step
    can_be_guarded: bool  # it has no guard yet, and names something to check


def diagnose(case: Case) -> list[Remedy]:
    """Most pressing first. A lesson that should go gets no advice on how to deliver it better."""
    reasons_to_go = [*_harm(case), *_contradiction(case), *_staleness(case)]
    return reasons_to_go or [*_neglect(case), *_non_delivery(case), *_reach(case)]


def command(*words: str) -> str:
    return shlex.join(["vaultlearn", *words])


def _harm(case: Case) -> Iterator[Remedy]:
    if case.measurement.verdict == "harmed":
        detail = "It has come up more often since agents have had it."
    elif rise := stumbles_rose(case.before, case.after):
        detail = f"Stumbles in this kind of work rose from {rise[0]} sessions to {rise[1]}."
    elif case.record.balance <= -1:
        detail = f"It is reported harmful ({case.record})."
    else:
        return
    if "avoid" not in case.lesson.properties:
        detail += " Take it back, or keep it as a warning by revising it with `--set avoid=true`."
    yield Remedy(Diagnosis("harmful", detail, command("revert", case.lesson.id)))


def _contradiction(case: Case) -> Iterator[Remedy]:
    if later := case.successor:
        lesson_id, detail = case.lesson.id, f"You have since said the opposite, in {later.id}: {later.statement}"
        diagnosis = Diagnosis("contradicted", detail, command("retire", lesson_id, "--superseded-by", later.id))
        if later.status == "promoted":
            yield Remedy(diagnosis, Proposal("retire", lesson_id, detail, later.id))
        else:  # `review` has the candidate already
            yield Remedy(replace(diagnosis, command=f"{diagnosis.command} --promote"))


def _staleness(case: Case) -> Iterator[Remedy]:
    if case.gone or case.idle_since:
        detail = case.gone or f"No session has done this kind of work since {day(case.idle_since)}."
        diagnosis = Diagnosis("gone" if case.gone else "idle", detail, command("retire", case.lesson.id))
        yield Remedy(diagnosis, Proposal("retire", case.lesson.id, detail))


def _neglect(case: Case) -> Iterator[Remedy]:
    given = [each for each in case.after[-RECENT:] if each.reach == "delivered"]
    if ignored := sum(each.repeated for each in given):
        detail = f"It came up again in {ignored} of the last {counted(len(given), 'session')} that had been given it."
        if case.can_be_guarded:
            yield Remedy(Diagnosis("ignored", detail, command("guard", case.lesson.id, "--on")))
        else:
            remedy = command("revise", case.lesson.id, "--statement", "NEW WORDING")
            yield Remedy(Diagnosis("ignored", f"{detail} Say what to do instead, and why.", remedy))


def _non_delivery(case: Case) -> Iterator[Remedy]:
    recent = [each for each in case.after[-RECENT:] if each.reach != "withheld"]
    missed = [each for each in recent if each.reach != "delivered"]
    repeats = sum(each.repeated for each in missed)
    if not repeats and (len(missed) < UNDELIVERED_FROM or any(each.reach != "missed" for each in recent)):
        return
    detail = f"It didn't reach the agent in time in {len(missed)} of the last {counted(len(recent), 'session')}"
    detail += f" that it applied to, and came up again in {repeats}." if repeats else " that it applied to."
    agent = Counter(each.agent for each in missed).most_common(1)[0][0]
    if agent in case.unserved:
        remedy = command("install", agent)
    elif case.is_request:
        remedy = command("revise", case.lesson.id, "--when", "THE WORDS THAT YOU ASK WITH")
    elif case.lesson.text_of("core").casefold() != "true":
        remedy = command("revise", case.lesson.id, "--set", "core=true")
    else:
        remedy = command("doctor")
    yield Remedy(Diagnosis("undelivered", detail, remedy))


def _reach(case: Case) -> Iterator[Remedy]:
    lesson = case.lesson
    if GLOBAL_SCOPE in lesson.scope:
        return
    outside = sorted(project for project in case.projects if not lesson.applies_to(project))
    everywhere = sorted([*lesson.scope, *outside])
    has_proved_itself = len(everywhere) > 1 and case.measurement.verdict == "helped"
    finding: Trouble
    if len(everywhere) >= SEVERAL_PROJECTS or has_proved_itself:
        finding, scope, detail = "general", [GLOBAL_SCOPE], f"It holds in {', '.join(everywhere)}."
    elif outside:
        finding, scope, detail = "undelivered", everywhere, f"It also came up in {outside[0]}, outside its scope."
    else:
        return
    remedy = command("revise", lesson.id, *(word for project in scope for word in ("--scope", project)))
    yield Remedy(Diagnosis(finding, detail, remedy), Proposal("revise", lesson.id, detail, scope=tuple(scope)))
