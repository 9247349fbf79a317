"""`review`: one lesson at a time, with a key for each verdict."""

import shutil
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial

import click

from vaultlearn.cli.commands.verdicts import promote_or_merge, say_outcome
from vaultlearn.cli.options import command, dry_run_option, flag, one_of, open_vault
from vaultlearn.cli.output import is_interactive, line_width, may_ask, prose_width, say, say_change, say_diff, say_json
from vaultlearn.cli.views import lesson_json, say_diff_briefly, say_lesson, say_quotes, say_rows
from vaultlearn.effect.policies import propose_changes
from vaultlearn.errors import VaultlearnError
from vaultlearn.ledger.evidence import NewsStore
from vaultlearn.model.lesson import KINDS, OPEN_STATUSES, Lesson, Proposal
from vaultlearn.review.amend import merge, revise
from vaultlearn.review.promote import promote
from vaultlearn.review.queue import Queue, accept, decline, merge_choices, review_queue
from vaultlearn.review.upgrade import upgrade_library
from vaultlearn.review.verdict import Outcome
from vaultlearn.review.withdraw import reject, revert
from vaultlearn.text.terminal import counted, shorten
from vaultlearn.vault.evidence import sample
from vaultlearn.vault.library import outdated
from vaultlearn.workspace.lessons import read_catalog
from vaultlearn.workspace.workspace import Workspace

CANDIDATE_KEYS = {"p": "promote", "d": "diff", "w": "word", "e": "edit", "m": "merge", "r": "reject", "s": "skip"}
PROPOSAL_KEYS = {"y": "yes", "n": "no", "s": "skip"}
MAX_PROPOSAL_QUOTES = 3
LINES_PER_QUOTE = 8  # with its share of the rest of the screen
_DONE = {"promote": "promoted", "reject": "rejected", "merge": "merged", "retire": "retired", "revise": "revised"}
_UPGRADE_DECLINED = "upgrade-declined"


class Review:
    def __init__(self, workspace: Workspace, queue: Queue) -> None:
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
        if preview := self._preview(lesson):
            say("\nPromoting it changes", bold=True)
            say_diff_briefly(preview.diff)
        actions: dict[str, Callable[[Lesson], Outcome | None]] = {
            "p": self._promote,
            "d": lambda _: self._say_diff(preview),
            "w": self._reword,
            "e": lambda lesson: click.edit(filename=str(self.workspace.root / lesson.path)),
            "m": self._merge,
            "r": lambda lesson: reject(self.workspace, lesson.id),
        }
        if (key := self._ask(CANDIDATE_KEYS)) and (outcome := actions[key](lesson)):
            self._record(outcome)

    def _put_proposal(self, proposal: Proposal) -> None:
        lessons = read_catalog(self.workspace).lessons
        named = [lessons.get(each) for each in (proposal.lesson, proposal.other) if each]
        if not all(lesson and lesson.status == "promoted" for lesson in named):
            self.position += 1
            return
        self._say_heading()
        say_proposal(proposal, lessons)
        if key := self._ask(PROPOSAL_KEYS):
            self._record((accept if key == "y" else decline)(self.workspace, proposal))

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

    def _preview(self, lesson: Lesson) -> Outcome | None:
        """None for one that can't be promoted as it is. Trying it says why."""
        try:
            return None if lesson.needs_wording else promote(self.workspace, lesson.id, dry_run=True)
        except VaultlearnError:
            return None

    def _say_diff(self, preview: Outcome | None) -> None:
        if preview is None:
            raise click.ClickException("There is no diff yet, since it can't be promoted as it is.")
        say(preview.message, fg="yellow")
        say_diff(preview.diff)
        click.pause()

    def _promote(self, lesson: Lesson) -> Outcome | None:
        if lesson.needs_wording:
            self._reword(lesson)
            if preview := self._preview(read_catalog(self.workspace).find(lesson.id)):
                say_diff_briefly(preview.diff)
        return promote_or_merge(self.workspace, partial(promote, self.workspace), lesson.id)

    def _reword(self, lesson: Lesson) -> None:
        say("Say it as the agent should read it. Enter alone goes back.", dim=True)
        if not (statement := _read_line("Statement")):
            raise click.Abort
        revise(self.workspace, lesson.id, statement=statement)

    def _merge(self, lesson: Lesson) -> Outcome | None:
        choices = {str(number): each for number, each in enumerate(merge_choices(self.workspace, lesson), 1)}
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
        say(f"\n── {self.position + 1} of {len(self.items)} ".ljust(prose_width(), "─"), dim=True)


def say_proposal(proposal: Proposal, lessons: Mapping[str, Lesson]) -> None:
    say(proposal.why, bold=True)
    other_label = "into" if proposal.verdict == "merge" else "in favour of"
    for label, lesson_id in ((proposal.verdict.capitalize(), proposal.lesson), (other_label, proposal.other)):
        if lesson := lessons.get(lesson_id):
            say(f"{label} {lesson.id} ({', '.join(lesson.scope)})")
            say(f"  {lesson.statement}")
            if proposal.verdict == "revise":
                say_quotes(sample(lesson.evidence, MAX_PROPOSAL_QUOTES))
    scope = None if proposal.scope is None else ", ".join(proposal.scope)
    changes = {"statement": proposal.statement, "when": proposal.when, "scope": scope, "standing": proposal.standing}
    for name, value in changes.items():
        if value is not None:
            say(f"New {name}: {value}", fg="green")


def _read_line(question: str) -> str:
    return str(click.prompt(question, default="", show_default=False)).strip()


@command("review")
@flag("--all", "everything", help="Include the candidates that are not ready yet.")
@click.option("--kind", type=one_of(KINDS), metavar="KIND", help="Only this kind.")
def review_command(everything: bool, kind: str | None) -> None:
    """Go through the inbox, with one key for each verdict.

    Proposed changes to the library come first, then the ready candidates, best first. Without a terminal,
    the queue is listed and nothing is asked.

    \b
      p  promote it          m  merge it into another lesson
      w  word it anew        r  reject it
      e  edit its note       s  skip it for now
      d  see the whole diff  u  undo the last one
      q  quit
    """
    workspace = open_vault()
    if may_ask():
        offer_upgrade(workspace)
    propose_changes(workspace, read_catalog(workspace))
    queue = review_queue(workspace, everything=everything, kind=kind)
    say_json({"proposals": queue.proposals, "candidates": [lesson_json(each) for each in queue.candidates]})
    if not queue.proposals and not queue.candidates:
        say("Nothing is ready for review.")
    elif may_ask():
        NewsStore(workspace.ledger).take_unseen()
        given = Review(workspace, queue).run()
        say("\n" + (", ".join(f"{count} {_DONE[verdict]}" for verdict, count in given.items()) or "No verdicts") + ".")
    else:
        _say_queue(queue)
    if queue.left_out:
        say(f"{counted(queue.left_out, 'candidate')} still gathering evidence: vaultlearn review --all", dim=True)


def _say_queue(queue: Queue) -> None:
    for proposal in queue.proposals:
        say_proposal(proposal, queue.catalog.lessons)
        say()
    if queue.candidates:
        say_rows(queue.candidates)
        say()
    say("Run this at a terminal to give verdicts by key, or use: vaultlearn promote, reject, merge, retire or revise.")


@command("upgrade")
@flag("--yes", help="Don't ask first.")
@dry_run_option
def upgrade_command(yes: bool, dry_run: bool) -> None:
    """Give a library from release 0.2 its links and pages, as one commit.

    Each lesson gains links to its projects and topics, those get pages, and the index becomes a home page. No
    statement, title or note of your own changes. The workshop needs no upgrade: a sync sees to it.
    """
    workspace = open_vault()
    if not (yes or dry_run) and (old := outdated(read_catalog(workspace).lessons.values())):
        if not is_interactive():
            raise VaultlearnError("The upgrade makes a commit, and there is no terminal to ask at.", "Pass --yes.")
        if not _confirm_upgrade(len(old)):
            return
    _upgrade(workspace, dry_run=dry_run)


def offer_upgrade(workspace: Workspace) -> None:
    """Asks at a terminal, once. Elsewhere it only names the command."""
    if workspace.ledger.mark(_UPGRADE_DECLINED) or not (old := outdated(read_catalog(workspace).lessons.values())):
        return
    if not is_interactive():
        workspace.reporter.notice("To give the library its project and topic pages, run: vaultlearn upgrade")
    elif _confirm_upgrade(len(old)):
        _upgrade(workspace)
    else:
        workspace.ledger.set_mark(_UPGRADE_DECLINED, "yes")
        say("To see the change first: vaultlearn upgrade --dry-run")


def _confirm_upgrade(lessons: int) -> bool:
    question = f"Link {counted(lessons, 'lesson')} in the library to project and topic pages, as one commit?"
    return click.confirm(question, default=False, err=True)


def _upgrade(workspace: Workspace, *, dry_run: bool = False) -> None:
    say_json(upgrade := upgrade_library(workspace, dry_run=dry_run))
    summary = f"Linked {counted(upgrade.lessons, 'lesson')}" if upgrade.lessons else "The library is up to date."
    say_change(summary, upgrade.commit, upgrade.diff, upgrade.remarks)
