"""The review screen: one lesson at a time, and a key for each verdict."""

import shutil
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial

import click

from vaultlearn.cli.lesson_views import say_lesson
from vaultlearn.cli.output import line_width, say
from vaultlearn.cli.verdicts import promote_or_merge, say_outcome
from vaultlearn.errors import VaultlearnError
from vaultlearn.model.lesson import OPEN_STATUSES, Lesson
from vaultlearn.model.proposal import Proposal
from vaultlearn.text.terminal import shorten
from vaultlearn.workflows.lessons import read_catalog
from vaultlearn.workflows.reviewing import review
from vaultlearn.workflows.reviewing.merge import merge
from vaultlearn.workflows.reviewing.promote import promote
from vaultlearn.workflows.reviewing.reject import reject
from vaultlearn.workflows.reviewing.revert import revert
from vaultlearn.workflows.reviewing.revise import revise
from vaultlearn.workflows.reviewing.verdicts import Outcome
from vaultlearn.workflows.workspace import Workspace

CANDIDATE_KEYS = {"p": "promote", "w": "word", "e": "edit", "m": "merge", "r": "reject", "s": "skip"}
PROPOSAL_KEYS = {"y": "yes", "n": "no", "s": "skip"}
LINES_PER_QUOTE = 8  # with its share of the rest of the screen


class Review:
    def __init__(self, workspace: Workspace, queue: review.Queue) -> None:
        self.workspace = workspace
        self.items: list[Proposal | Lesson] = [*queue.proposals, *queue.candidates]
        self.position = 0
        self.outcomes: dict[int, Outcome] = {}  # by position, oldest first

    def run(self) -> Counter[str]:
        """Returns how often each verdict was given."""
        while self.position < len(self.items):
            item = self.items[self.position]
            try:
                if isinstance(item, Proposal):
                    self._put_proposal(item)
                else:
                    self._put_candidate(item.id)
            except (VaultlearnError, click.ClickException) as error:
                say(str(error), fg="red")
                click.pause()
            except click.Abort:
                say()  # Ctrl-C at a question only takes the question back
            except (KeyboardInterrupt, EOFError):
                break
        return Counter(outcome.verdict for outcome in self.outcomes.values())

    def _put_candidate(self, lesson_id: str) -> None:
        # Read again, since an editor or an earlier verdict may have changed it.
        lesson = read_catalog(self.workspace).lessons.get(lesson_id)
        if lesson is None or lesson.status not in (*OPEN_STATUSES, "approved"):
            self.position += 1
            return
        self._say_heading()
        say_lesson(lesson, max(2, shutil.get_terminal_size().lines // LINES_PER_QUOTE))
        actions: dict[str, Callable[[Lesson], Outcome | None]] = {
            "p": self._promote,
            "w": self._reword,
            "e": lambda lesson: click.edit(filename=str(self.workspace.root / lesson.path)),
            "m": self._merge,
            "r": lambda lesson: reject(self.workspace, lesson.id),
        }
        if (key := self._ask(CANDIDATE_KEYS)) and (outcome := actions[key](lesson)):
            self._record(outcome)

    def _put_proposal(self, proposal: Proposal) -> None:
        lessons = read_catalog(self.workspace).lessons
        if any(
            each not in lessons or lessons[each].status != "promoted"
            for each in (proposal.lesson, proposal.other)
            if each
        ):
            self.position += 1
            return
        self._say_heading()
        say_proposal(proposal, lessons)
        if key := self._ask(PROPOSAL_KEYS):
            self._record((review.accept if key == "y" else review.decline)(self.workspace, proposal))

    def _ask(self, keys: Mapping[str, str]) -> str:
        """The key pressed, or "" for one that only moves through the queue."""
        undoable = [position for position in self.outcomes if isinstance(self.items[position], Lesson)]
        offered = {**keys, **({"u": "undo"} if undoable else {}), "q": "quit"}
        labels = (click.style(f"[{key}]", bold=True, fg="cyan") + label[1:] for key, label in offered.items())
        click.echo(f"\n{'  '.join(labels)} ", nl=False)
        while (key := click.getchar().lower()) not in offered:
            if not key:
                raise EOFError
        say()
        if key == "u":
            self.position = undoable[-1]
            say_outcome(revert(self.workspace, self.outcomes[self.position].id))
            del self.outcomes[self.position]
        elif key in "sq":
            self.position = self.position + 1 if key == "s" else len(self.items)
        return "" if key in "usq" else key

    def _promote(self, lesson: Lesson) -> Outcome | None:
        if lesson.needs_wording:
            self._reword(lesson)
        return promote_or_merge(self.workspace, partial(promote, self.workspace), lesson.id)

    def _reword(self, lesson: Lesson) -> None:
        say("Say it as the agent should read it. Enter alone goes back.", dim=True)
        if not (statement := _read_line("Statement")):
            raise click.Abort
        revise(self.workspace, lesson.id, statement=statement)

    def _merge(self, lesson: Lesson) -> Outcome | None:
        choices = {str(number): each for number, each in enumerate(review.merge_choices(self.workspace, lesson), 1)}
        for number, other in choices.items():
            say(shorten(f"  {number}  {other.status:8}  {other.statement}", line_width()))
        answer = _read_line("Merge into (a number or an id; Enter goes back)")
        return merge(self.workspace, lesson.id, choices[answer].id if answer in choices else answer) if answer else None

    def _record(self, outcome: Outcome | None) -> None:
        if outcome:
            say_outcome(outcome)
            self.outcomes[self.position] = outcome
        self.position += 1

    def _say_heading(self) -> None:
        say(f"\n── {self.position + 1} of {len(self.items)} ".ljust(min(line_width(), 110), "─"), dim=True)


def say_proposal(proposal: Proposal, lessons: Mapping[str, Lesson]) -> None:
    say(proposal.why, bold=True)
    other_label = "into" if proposal.verdict == "merge" else "in favour of"
    for label, lesson_id in ((proposal.verdict.capitalize(), proposal.lesson), (other_label, proposal.other)):
        if lesson := lessons.get(lesson_id):
            say(f"{label} {lesson.id} ({', '.join(lesson.scope)})")
            say(f"  {lesson.statement}")
    scope = None if proposal.scope is None else ", ".join(proposal.scope)
    changes = {"statement": proposal.statement, "when": proposal.when, "scope": scope, "standing": proposal.standing}
    for name, value in changes.items():
        if value is not None:
            say(f"New {name}: {value}", fg="green")


def _read_line(question: str) -> str:
    return str(click.prompt(question, default="", show_default=False)).strip()
