"""The judge's part of a sync: ask about what is new, and record each reply."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from msgspec.structs import replace

from vaultlearn.config.settings import JUDGEMENTS_FILE, BackendName, LlmSettings
from vaultlearn.errors import VaultlearnError
from vaultlearn.judge import operations, planning
from vaultlearn.judge.backends.base import Backend, Caller, OverBudgetError
from vaultlearn.judge.backends.files import RequestFolder
from vaultlearn.judge.passages import passages_of, untrusted_in
from vaultlearn.judge.planning import allowance_for, tokens_of
from vaultlearn.judge.replies import BadReplyError, JudgeReply, parse_reply
from vaultlearn.judge.requests import PROMPTS, BusyError, Passage, Request, TooLongError
from vaultlearn.judge.state import JudgeContext, State, load_state, save_state
from vaultlearn.ledger.sessions import SessionStore, SessionSummary
from vaultlearn.model.lesson import OPEN_STATUSES, FileChange, Plan
from vaultlearn.model.reporting import LlmReport
from vaultlearn.model.session import Session
from vaultlearn.model.times import days_between
from vaultlearn.paths import JUDGE_LOCK_FILE
from vaultlearn.text.terminal import counted
from vaultlearn.workspace.apply import apply_elsewhere
from vaultlearn.workspace.lessons import read_catalog
from vaultlearn.workspace.mining_context import mining_context
from vaultlearn.workspace.workspace import Workspace

MIN_GATHERED_TURNS = 40  # that a sync which nobody started waits for, unless one of them is a week old
MAX_WAIT_DAYS = 7
MAX_SEARCHED_SESSIONS = 300
MAX_SPLITS = 12  # of requests that were too long, in one round
MAX_BAD_REPLIES = 3  # in a row, after which the model is left alone until the next sync
MAX_FAILED_SYNCS = 3  # for one request, after which the local results stand for good


class Backlog(NamedTuple):
    passages: dict[str, list[Passage]]  # by prompt, oldest first
    turns: int
    waiting_sessions: int


def unread_turns(sessions: SessionStore, state: State) -> list[tuple[SessionSummary, int]]:
    """The sessions with something left to read, oldest first, and how many turns each has left."""
    unfinished = (each for each in sessions.summaries() if state.finished.get(each.id) != each.revision)
    return [(each, max(0, each.turns - len(state.turns_read(each.id)))) for each in unfinished]


def take_backlog(sessions: SessionStore, state: State, budget: int) -> Backlog:
    """The newest sessions first, as far as the budget goes. What needs no reply is marked as read."""
    passages: dict[str, list[Passage]] = defaultdict(list)
    turns = waiting = 0
    for summary, new_turns in reversed(unread_turns(sessions, state)):
        if "diagnoses" not in state.read.get(summary.id, {}):
            new_turns = summary.turns  # format 1 read the turns alone
        if turns and new_turns and allowance_for(turns + new_turns) > budget:
            waiting += 1
        elif session := sessions.get(summary.id):
            unread = _take_unread(session, state)
            turns += new_turns
            for name, found in unread.items():
                passages[name][:0] = found
            if not unread["turns"]:
                state.finished[session.id] = summary.revision
    return Backlog(passages, turns, waiting)


def _take_unread(session: Session, state: State) -> dict[str, list[Passage]]:
    read, turns = state.read.setdefault(session.id, {}), {turn.key for turn in session.turns}
    read["turns"] = state.turns_read(session.id)
    unread = {}
    for name, passages in passages_of(session).items():
        done = read.setdefault(name, set())
        unread[name] = [passage for passage in passages if passage.quotes[0].sighting.turn not in done]
        asked = {passage.quotes[0].sighting.turn for passage in unread[name]}
        # A turn with no passage teaches nothing, and a reply or a call gets one chance to be in the sample.
        done |= turns - asked if name == "turns" else asked
    return unread


def judge(workspace: Workspace, backend: BackendName, *, gather: bool = False) -> LlmReport:
    """Holds the vault's lock only between replies. With `gather`, a few new turns wait for more."""
    run = _Run(workspace, backend, gather=gather)
    try:
        with FileLock(workspace.data_folder / JUDGE_LOCK_FILE, timeout=0):
            run.exchange()
    except Timeout:
        workspace.reporter.notice("Another sync is asking the judge, so this one doesn't.")
        run.report.pending = max(1, len(load_state(workspace.data_folder).requests))
    return run.report


def estimate(workspace: Workspace, backend: BackendName) -> LlmReport:
    """What the next round would send, and the most that all rounds would. Nothing is sent or saved."""
    run = _Run(workspace, backend)
    context = _load_context(workspace)
    run.plan(context)
    run.report.max_tokens = min(run.budget, run.report.estimated_tokens + context.state.allowance)
    return run.report


def forget_judged(workspace: Workspace, sessions: Collection[str]) -> None:
    """Erases from the judge's records and request files these sessions, and any other that has left the ledger."""
    if (workspace.data_folder / JUDGEMENTS_FILE).exists():
        state = load_state(workspace.data_folder)
        present = {summary.id for summary in SessionStore(workspace.ledger).summaries()}
        state.erase({*sessions, *(state.read.keys() - present)})
        save_state(workspace.data_folder, state)
        RequestFolder(workspace.data_folder).keep_only(state.requests)


class _Run:
    def __init__(self, workspace: Workspace, backend: BackendName, *, gather: bool = False) -> None:
        self.workspace = workspace
        self.backend = backend
        self.settings = workspace.user.llm
        self.budget = self.settings.budget_for(backend)
        self.size = min(self.settings.request_tokens, self.budget // 2)
        self.folder = RequestFolder(workspace.data_folder)
        self.report = LlmReport(backend, str(self.folder.path))
        self.gather = gather
        self.has_read = False

    def exchange(self) -> None:
        self._take_up_files()
        if self.backend == "files":
            with self._editing() as context:
                self.plan(context)
                self.report.sent_tokens = tokens_of(self.folder.show(context.state.requests))
        else:
            self._call_model()

    def plan(self, context: JudgeContext) -> list[Request]:
        """Opens the next round if the last one is over. Returns the requests that are open."""
        state, sessions = context.state, SessionStore(self.workspace.ledger)
        present = [summary.id for summary in sessions.summaries()]
        # A session that has left the ledger since must not be sent.
        state.requests = [
            each
            for each in state.requests
            if each.prompt_name in PROMPTS and {quote.sighting.session for quote in each.quotes}.issubset(present)
        ]
        if not state.requests:
            reviews = planning.review_requests(context, sessions.each(present[-MAX_SEARCHED_SESSIONS:]), self.size)
            state.references_due = False
            state.requests = reviews or planning.reach_requests(context) or self._read(context, sessions)
            state.allowance = max(0, state.allowance - tokens_of(state.requests))
        self.report.pending = len(state.requests)
        self.report.estimated_tokens += tokens_of(state.requests)
        return list(state.requests)

    @contextmanager
    def _editing(self) -> Iterator[JudgeContext]:
        """Read afresh each time, since a verdict or a `forget` may have come while the model thought."""
        with self.workspace.locked():
            context = _load_context(self.workspace)
            yield context
            save_state(self.workspace.data_folder, context.state)
            self.folder.keep_only(context.state.requests)
            self.report.pending = len(context.state.requests)

    def _take_up_files(self) -> None:
        with self._editing() as context:
            for request in list(context.state.requests):
                try:
                    if (text := self.folder.reply_to(request)) is not None:
                        self._take_up(request, parse_reply(text, request.shape), context)
                except BadReplyError as bad:
                    kept = self.folder.set_aside(request)
                    self.workspace.reporter.warn(f"In {kept}, {bad}. Answer {request.name}.md again.")

    def _call_model(self) -> None:
        caller = Caller(lambda: open_backend(self.backend, self.settings), self.budget, self.report)
        try:
            while True:
                with self._editing() as context:
                    requests = self.plan(context)
                if requests:
                    self._ask_round(caller, requests)
                if not requests or self.report.pending:
                    break
        except OverBudgetError:
            self.workspace.reporter.notice(f"The budget of {self.budget:,} tokens for one sync is used up.")
        except (BusyError, BadReplyError) as fault:
            self.workspace.reporter.warn(f"The judge stopped: {fault}. The next sync goes on from here.")
        except VaultlearnError as error:
            self.report.problem, self.report.fix = error.problem, error.fix
        except KeyboardInterrupt:
            kept = counted(self.report.answered, "reply", "replies")
            self.workspace.reporter.notice(
                f"\nThe judge was stopped, with {kept} kept. The next sync goes on from here."
            )
            raise
        finally:
            caller.close()

    def _ask_round(self, caller: Caller, queue: list[Request]) -> None:
        """After a fault that stops the round, the replies that are under way are still taken up."""
        size = f"{counted(len(queue), 'request')}, about {tokens_of(queue):,} tokens"
        self.workspace.reporter.notice(f"Asking {self.backend}: {size} (the budget is {self.budget:,}).")
        splits = bad_replies = 0
        stop: Exception | None = None
        with self.workspace.reporter.progress("Waiting for the judge", tokens_of(queue)) as advance:
            while caller.under_way or (queue and not stop):
                while queue and not stop and caller.under_way < self.settings.parallel:
                    caller.start(queue.pop(0))
                request, outcome = caller.next_outcome()
                with self._editing() as context:
                    state = context.state
                    queue = [each for each in queue if each in state.requests]
                    if request not in state.requests:
                        continue
                    if isinstance(outcome, JudgeReply):
                        self._take_up(request, outcome, context)
                        advance(request.tokens)
                        bad_replies = 0
                    elif isinstance(outcome, TooLongError) and splits < MAX_SPLITS and (halves := request.halves()):
                        splits += 1
                        queue[:0] = halves
                        state.exchange(request, halves)
                    elif isinstance(outcome, BadReplyError):
                        self._fail(request, outcome, context)
                        bad_replies += 1
                        stop = stop or (outcome if bad_replies == MAX_BAD_REPLIES else None)
                    else:
                        stop = stop or outcome
        if stop:
            raise stop

    def _take_up(self, request: Request, reply: JudgeReply, context: JudgeContext) -> None:
        name = self.backend if self.backend == "files" else f"{self.backend} {self.settings.model}".strip()
        dropped = operations.take_up(request, reply, context, name)
        self.report.dropped += dropped.total()
        self.report.dropped_because = dict(dropped + Counter(self.report.dropped_because))
        self.report.answered += 1

    def _fail(self, request: Request, fault: BadReplyError, context: JudgeContext) -> None:
        if request.failures + 1 < MAX_FAILED_SYNCS:
            context.state.exchange(request, [replace(request, failures=request.failures + 1)])
            outcome = "The next sync asks again."
        else:
            context.state.unjudged.update(quote.sighting.turn for quote in request.quotes)
            operations.close(request, context)
            outcome = "It won't be asked again."
        self.workspace.reporter.warn(f"A `{request.prompt_name}` request got no answer: {fault}. {outcome}")

    def _read(self, context: JudgeContext, sessions: SessionStore) -> list[Request]:
        """Once in a sync, so that the budget leaves room for the rounds that follow."""
        state = context.state
        if self.has_read:
            return []
        self.has_read = True
        if self.gather:
            waiting = [(summary, turns) for summary, turns in unread_turns(sessions, state) if turns]
            ages = (days_between(summary.ended, sessions.newest()) for summary, _ in waiting[:1])
            if sum(turns for _, turns in waiting) < MIN_GATHERED_TURNS and max(ages, default=0) < MAX_WAIT_DAYS:
                self.report.waiting_sessions = len(waiting)
                return []
        backlog = take_backlog(sessions, state, self.budget)
        self.report.waiting_sessions = backlog.waiting_sessions
        allowance = min(allowance_for(backlog.turns), self.budget)
        requests = planning.reading_requests(backlog.passages, context, allowance, self.size)
        if requests:
            state.allowance, state.references_due = allowance, True
        return requests


def _load_context(workspace: Workspace) -> JudgeContext:
    state = load_state(workspace.data_folder)
    mined = mining_context(workspace, read_catalog(workspace).lessons)
    decided = {
        lesson.id
        for lesson in mined.lessons.values()
        if lesson.status not in (*OPEN_STATUSES, "dormant") or lesson.is_reworded
    }

    @cache
    def untrusted(session_id: str) -> list[str]:
        session = SessionStore(workspace.ledger).get(session_id)
        return untrusted_in(session) if session else []

    return JudgeContext(state, mined.lessons, mined.filed, decided, mined.embedder, untrusted)


NAME = "vaultlearn-judge"


def skill_text() -> str:
    return files("vaultlearn.judge").joinpath("skill", "SKILL.md").read_text(encoding="utf-8")


def install_skill(folder: Path) -> Path:
    path, content = folder.expanduser().absolute() / NAME / "SKILL.md", skill_text().encode()
    if path.exists() and path.read_bytes() != content:
        raise VaultlearnError(f"{path} exists, and differs from this release's.", "Delete it, then run this again.")
    apply_elsewhere(path.parent, Plan((FileChange(path.name, None, content),)))
    return path


def open_backend(name: BackendName, settings: LlmSettings) -> Backend:
    if name == "openai":
        from vaultlearn.judge.backends.openai import Endpoint

        return Endpoint(settings)
    from vaultlearn.judge.backends.agent_cli import ClaudeCli, CodexCli

    return ClaudeCli(settings) if name == "claude" else CodexCli(settings)
