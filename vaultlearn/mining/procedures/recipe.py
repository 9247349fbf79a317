"""What aligned runs have in common: each step's usual form, the variations, and how fixed the whole is."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import filterfalse, groupby
from typing import Literal, NamedTuple

from vaultlearn.mining.procedures.alignment import nearby
from vaultlearn.mining.procedures.runs import Move, Run
from vaultlearn.mining.programs import is_everyday, purpose_of
from vaultlearn.mining.steps import EDIT, PARAMETER, in_words, is_command

USUAL = 0.6  # of the sessions
FIXED = 0.8
SOMETIMES = 0.2
MOST_VARIATIONS = 5
LONGEST_INSTRUCTION = 5
SHORTEST_SCRIPT = 3

# Words that a shell takes literally, so that a script holds nothing to quote or expand.
_LITERAL_COMMAND = re.compile(r"[\w./][\w./:=@%+, -]*", re.ASCII)
_REPEATED_OPTION = re.compile(r"( -[\w-]{1,40} …)\1+")


class Direction(NamedTuple):
    """One step of a procedure."""

    name: str
    form: str
    folder: str
    fixed: bool  # nearly every run took it in exactly this form and place

    def in_words(self) -> str:
        return in_words(self.form) + (f" in `{self.folder}`" if self.folder else "")


def directions(steps: Sequence[str], runs: Sequence[Run]) -> list[Direction]:
    """The latest run of each session speaks for it, so that one long session doesn't outvote the rest."""
    speakers = {run.session: run for run in runs}.values()
    return [_direction(name, [run.move(name) for run in speakers]) for name in steps]


def variations(usual: Sequence[Direction], runs: Sequence[Run]) -> list[str]:
    """Further steps, other forms and other orders that several sessions took."""
    forms = {direction.name: direction.form for direction in usual}
    further: dict[str, dict[str, Move]] = defaultdict(dict)
    sessions: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        for name in filterfalse(is_everyday, nearby(run, list(forms))):
            further[name][run.session] = run.move(name)
        for move in map(run.move, forms):
            if {word for word in move.form.split() if word[0] == "-"} - set(forms[move.name].split()):
                sessions[f"`{move.form}` in place of `{forms[move.name]}`"].add(run.session)
        if not _in_order(run, usual):
            sessions["The same steps in another order"].add(run.session)
    for name, moves in further.items():
        sessions[f"Also {_direction(name, list(moves.values())).in_words()}"].update(moves)
    total = len({run.session for run in runs})
    counts = Counter({text: len(found) for text, found in sessions.items()}).most_common(MOST_VARIATIONS)
    return [f"{text} ({count} of {total} sessions)" for text, count in counts if count >= max(2, SOMETIMES * total)]


def script(usual: Sequence[Direction], runs: Sequence[Run], least_sessions: int) -> list[str]:
    """The lines of a shell script, if the steps never vary and enough sessions record that all of them succeeded."""
    if len(usual) < SHORTEST_SCRIPT or not all(one.fixed and _is_literal(one) for one in usual):
        return []
    proven = {run.session for run in runs if _proves(run, usual)}
    if len(proven) < least_sessions:
        return []
    lines = [
        f"(cd {shlex.quote(one.folder)} && {_quoted(one.form)})" if one.folder else _quoted(one.form) for one in usual
    ]
    return ["#!/usr/bin/env bash", "set -euo pipefail", "", *lines]


def delivery(usual: Sequence[Direction], goal: str, has_script: bool) -> Literal["instruction", "skill", "script"]:
    """A request is not standing permission, so what publishes or deletes is never an instruction."""
    is_simple = not has_script or all(purpose_of(one.name) == "check" for one in usual)
    publishes = purpose_of(goal) == "publish" or any(_may_publish(one.name) for one in usual)
    if is_simple and len(usual) <= LONGEST_INSTRUCTION and not publishes:
        return "instruction"
    return "script" if has_script else "skill"


def _may_publish(name: str) -> bool:
    """Whatever is not known to be harmless counts: an unknown script may well deploy."""
    return not name.startswith(EDIT) and purpose_of(name) in ("publish", "other")


def _direction(name: str, moves: list[Move]) -> Direction:
    form = _shared_form(name, [move.form.split() for move in moves])
    folder, there = Counter(move.folder for move in moves).most_common(1)[0]
    fixed = sum((move.form, move.folder) == (form, folder) for move in moves) >= FIXED * len(moves)
    return Direction(name, form, folder if there >= USUAL * len(moves) else "", fixed)


def _shared_form(name: str, forms: list[list[str]]) -> str:
    """The most typical form, with a parameter in place of the words that the others lack."""
    counts = Counter(word for form in forms for word in set(form))
    # Two sessions may share an operand by being parts of one task.
    needed = max(USUAL * len(forms), min(len(forms), 3))
    shared = {word for word, count in counts.items() if count >= (USUAL * len(forms) if word[0] == "-" else needed)}
    typical = max(forms, key=lambda form: (len(shared.intersection(form)), -len(form)))
    named = name.split()
    start = next((place for place, word in enumerate(typical) if named[0] in word), 0)
    words = [word for word in typical[:start] if word in shared] + typical[start : start + 1]
    words += [word if word in shared or word in named else PARAMETER for word in typical[start + 1 :]]
    return _REPEATED_OPTION.sub(r"\1", " ".join(word for word, _ in groupby(words)))


def _in_order(run: Run, usual: Sequence[Direction]) -> bool:
    names = [direction.name for direction in usual]
    return [move.name for move in run.moves if move.name in names] == names


def _is_literal(direction: Direction) -> bool:
    if not is_command(direction.name) or direction.name.startswith("source "):  # shellcheck can't follow it
        return False
    return all(_LITERAL_COMMAND.fullmatch(text) for text in (direction.form, direction.folder or "."))


def _proves(run: Run, usual: Sequence[Direction]) -> bool:
    taken = [(move.proven, move.form, move.folder) for move in (run.move(one.name) for one in usual)]
    return _in_order(run, usual) and taken == [(True, one.form, one.folder) for one in usual]


def _quoted(form: str) -> str:
    return shlex.join(form.split())
