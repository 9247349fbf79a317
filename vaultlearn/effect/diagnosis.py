"""Why a lesson isn't working, each finding with the one command that acts on it."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from vaultlearn.delivery.guards import propose_guard
from vaultlearn.effect.activity import History, Timeline
from vaultlearn.effect.statistics import Measurement, stumbles_rose
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson, Proposal
from vaultlearn.model.standing import TrackRecord, earned_standing
from vaultlearn.model.times import day
from vaultlearn.shell.mentions import Mention, mentions
from vaultlearn.text.decoding import decode_text
from vaultlearn.text.terminal import counted
from vaultlearn.text.words import word_set

FindingName = Literal["harmful", "contradicted", "gone", "idle", "ignored", "undelivered", "general"]

MIN_GENERAL_PROJECTS = 3
MIN_MISSED_OPPORTUNITIES = 3  # without a repeat, none of which got the lesson
RECENT_OPPORTUNITIES = 20  # they say whether it is delivered and followed now

MAX_FOLDERS = 5000  # a larger checkout is not searched, and so nothing counts as gone from it
MAX_BYTES = 1 << 20
# Made by a build or an install, so missing from a clean checkout.
_GENERATED = word_set("node_modules target dist build out bin obj vendor venv coverage tmp __pycache__")
_FILE = re.compile(r"\.(?:md|txt|py|[cm]?[jt]sx?|go|rs|rb|java|kt|c|h|cpp|cs|php|sh|ps1|sql|json|ya?ml|toml|proto)$")
_PLAIN_PATH = re.compile(r"\w[\w./-]*")
_TASK = re.compile(r"(make|just|(?:npm|pnpm|yarn|bun) run) (\w[\w:.-]*)(?: [^=]*)?")
_TASK_FILES = {"make": ("makefile", "gnumakefile", ".mk"), "just": ("justfile", ".just")}
_OPEN_ENDED = re.compile(r"^(?:-?include |import |%|\$\()", re.MULTILINE)  # it may have tasks that it doesn't name


class Diagnosis(Struct, frozen=True):
    finding: FindingName
    detail: str
    command: str


class Remedy(NamedTuple):
    diagnosis: Diagnosis
    proposal: Proposal | None = None  # the same change for `review`, where it needs no more than a yes


@dataclass(frozen=True)
class Effect:
    """All that is known about one promoted lesson."""

    lesson: Lesson
    timeline: Timeline
    measurement: Measurement
    record: TrackRecord
    tokens: int  # spent on delivering it
    is_under_evaluation: bool
    projects: Collection[str]  # where it has come up
    successor: Lesson | None  # a later lesson that says the opposite
    gone: str  # a sentence on what it names that no longer exists
    idle_since: str
    unserved: Collection[str]  # agents that could have the hooks, and don't
    is_guarded: bool

    @property
    def delivered(self) -> int:
        return sum(each.reach == "delivered" for each in self.timeline.after)

    @property
    def earned(self) -> str:
        return earned_standing(self.lesson.standing, self.record)

    @cached_property
    def remedies(self) -> list[Remedy]:
        """Most pressing first. A lesson that should go gets no advice on how to deliver it better."""
        reasons_to_go = [*_harm(self), *_contradiction(self), *_staleness(self)]
        return reasons_to_go or [*_neglect(self), *_non_delivery(self), *_reach(self)]


def command(*words: str) -> str:
    return shlex.join(["vaultlearn", *words])


def _harm(effect: Effect) -> Iterator[Remedy]:
    if effect.measurement.verdict == "harmed":
        detail = "It has come up more often since agents have had it."
    elif rise := stumbles_rose(effect.timeline.before, effect.timeline.after):
        detail = f"Stumbles in this kind of work rose from {rise[0]} sessions to {rise[1]}."
    elif effect.record.balance <= -1:
        detail = f"It is reported harmful ({effect.record})."
    else:
        return
    if "avoid" not in effect.lesson.properties:
        detail += " Take it back, or keep it as a warning by revising it with `--set avoid=true`."
    yield Remedy(Diagnosis("harmful", detail, command("revert", effect.lesson.id)))


def _contradiction(effect: Effect) -> Iterator[Remedy]:
    if later := effect.successor:
        lesson_id, detail = effect.lesson.id, f"You have since said the opposite, in {later.id}: {later.statement}"
        diagnosis = Diagnosis("contradicted", detail, command("retire", lesson_id, "--superseded-by", later.id))
        if later.status == "promoted":
            yield Remedy(diagnosis, Proposal("retire", lesson_id, detail, later.id))
        else:  # `review` has the candidate already
            yield Remedy(replace(diagnosis, command=f"{diagnosis.command} --promote"))


def _staleness(effect: Effect) -> Iterator[Remedy]:
    if effect.gone or effect.idle_since:
        detail = effect.gone or f"No session has done this kind of work since {day(effect.idle_since)}."
        diagnosis = Diagnosis("gone" if effect.gone else "idle", detail, command("retire", effect.lesson.id))
        yield Remedy(diagnosis, Proposal("retire", effect.lesson.id, detail))


def _neglect(effect: Effect) -> Iterator[Remedy]:
    given = [each for each in effect.timeline.after[-RECENT_OPPORTUNITIES:] if each.reach == "delivered"]
    if ignored := sum(each.repeated for each in given):
        detail = f"It came up again in {ignored} of the last {counted(len(given), 'session')} that had been given it."
        if not effect.is_guarded and propose_guard(effect.lesson):
            yield Remedy(Diagnosis("ignored", detail, command("guard", effect.lesson.id, "--on")))
        else:
            remedy = command("revise", effect.lesson.id, "--statement", "NEW WORDING")
            yield Remedy(Diagnosis("ignored", f"{detail} Say what to do instead, and why.", remedy))


def _non_delivery(effect: Effect) -> Iterator[Remedy]:
    recent = [each for each in effect.timeline.after[-RECENT_OPPORTUNITIES:] if each.reach != "withheld"]
    missed = [each for each in recent if each.reach != "delivered"]
    repeats = sum(each.repeated for each in missed)
    if not repeats and (len(missed) < MIN_MISSED_OPPORTUNITIES or any(each.reach != "missed" for each in recent)):
        return
    detail = f"It didn't reach the agent in time in {len(missed)} of the last {counted(len(recent), 'session')}"
    detail += f" that it applied to, and came up again in {repeats}." if repeats else " that it applied to."
    agent = Counter(each.agent for each in missed).most_common(1)[0][0]
    if agent in effect.unserved:
        remedy = command("install", agent)
    elif effect.lesson.is_request:  # it is given only when the person asks for its step
        remedy = command("revise", effect.lesson.id, "--when", "THE WORDS THAT YOU ASK WITH")
    elif effect.lesson.text_of("core").casefold() != "true":
        remedy = command("revise", effect.lesson.id, "--set", "core=true")
    else:
        remedy = command("doctor")
    yield Remedy(Diagnosis("undelivered", detail, remedy))


def _reach(effect: Effect) -> Iterator[Remedy]:
    lesson = effect.lesson
    if GLOBAL_SCOPE in lesson.scope:
        return
    outside = sorted(project for project in effect.projects if not lesson.applies_to(project))
    everywhere = sorted([*lesson.scope, *outside])
    has_proved_itself = len(everywhere) > 1 and effect.measurement.verdict == "helped"
    finding: FindingName
    if len(everywhere) >= MIN_GENERAL_PROJECTS or has_proved_itself:
        finding, scope, detail = "general", [GLOBAL_SCOPE], f"It holds in {', '.join(everywhere)}."
    elif outside:
        finding, scope, detail = "undelivered", everywhere, f"It also came up in {outside[0]}, outside its scope."
    else:
        return
    remedy = command("revise", lesson.id, *(word for project in scope for word in ("--scope", project)))
    yield Remedy(Diagnosis(finding, detail, remedy), Proposal("revise", lesson.id, detail, scope=tuple(scope)))


class Checkouts:
    """Whether a file, command or tool that a lesson names has gone. When in doubt, it hasn't."""

    def __init__(self, folders: dict[str, list[Path]], history: History) -> None:
        self._roots = {project.casefold(): found[0] for project, found in folders.items()}
        self._history = history
        self._listing = cache(_list_tree)

    def what_is_gone(self, lesson: Lesson) -> str:
        """A sentence, or nothing. What a lesson forbids need not exist, nor what a recovery's failure was about."""
        named = [each for each in mentions(lesson.statement) if not each.refused]
        named += [Mention("path", path, False) for path in lesson.list_of("paths")]
        losses = [self._loss(each, lesson) for each in named]
        return "" if lesson.kind == "recovery" and not all(losses) else next(filter(None, losses), "")

    def _loss(self, mention: Mention, lesson: Lesson) -> str:
        program = mention.text.split()[0]
        if mention.kind == "command" and not lesson.text_of("error") and (latest := self._history.lacking(program)):
            return f"`{program}` was not found when an agent last tried it, on {day(latest.started)}."
        roots = [self._roots.get(project.casefold()) for project in lesson.scope]
        path = mention.text if mention.kind == "path" else program.removeprefix("./") if "/" in program else ""
        # Bare words such as Node.js look like files too.
        is_marked = "/" in path or f"`{path}`" in lesson.statement
        if roots and all(
            root and (is_marked and self._lacks_path(root, path) if path else self._lacks_task(root, mention.text))
            for root in roots
        ):
            return f"`{path or mention.text}` is not in {', '.join(lesson.scope)}."
        return ""

    def _lacks_path(self, root: Path, path: str) -> bool:
        is_checkable = _PLAIN_PATH.fullmatch(path) and ".." not in path and (path.endswith("/") or _FILE.search(path))
        if not is_checkable or _GENERATED.intersection(path.split("/")) or os.path.exists(root / path):
            return False
        listing = self._listing(root)
        return listing is not None and not any(each.casefold().endswith(f"/{path.casefold()}") for each in listing)

    def _lacks_task(self, root: Path, command: str) -> bool:
        if not (task := _TASK.fullmatch(command)) or _FILE.search(task[2]):
            return False
        endings = _TASK_FILES.get(task[1], ("/package.json",))
        texts = _texts([path for path in self._listing(root) or () if path.casefold().endswith(endings)])
        named = re.compile(rf"(?<![\w-]){re.escape(task[2])}(?![\w-])")
        return bool(texts) and not any(named.search(text) or _OPEN_ENDED.search(text) for text in texts)


def _list_tree(root: Path) -> list[str] | None:
    """Every file, and every folder with a closing slash. None for a tree that is too large."""
    found: list[str] = []
    for count, (folder, folders, files) in enumerate(os.walk(root)):
        if count > MAX_FOLDERS:
            return None
        folders[:] = [name for name in folders if name not in _GENERATED and name not in (".git", ".venv")]
        prefix = Path(folder).as_posix()
        found += (f"{prefix}/{name}" for name in ("", *files))
    return found


def _texts(paths: Sequence[str]) -> list[str]:
    """Nothing if one can't be read, since the task may be in that one."""
    with suppress(OSError):
        if all(os.path.isfile(path) and os.path.getsize(path) <= MAX_BYTES for path in paths):
            return [decode_text(Path(path).read_bytes(), "replace") for path in paths]
    return []
