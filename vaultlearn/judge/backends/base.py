"""What a back end is, and how it is called with bounded retries inside a budget."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple, Protocol

from vaultlearn.judge.replies import BadReplyError, JudgeReply, parse_reply
from vaultlearn.judge.requests import BusyError, Request, TooLongError
from vaultlearn.model.reporting import LlmReport
from vaultlearn.text.words import count_tokens

WAITS = (2, 10)  # seconds before each retry of a busy back end
MAX_WAIT_SECONDS = 60
ReplyOrFault = JudgeReply | Exception


class Completion(NamedTuple):
    text: str
    input_tokens: int = 0  # as the model counts them, where it says
    output_tokens: int = 0
    cut_off: bool = False


def counts_in(usage: Mapping[str, object]) -> Counter[str]:
    return Counter({name: count for name, count in usage.items() if isinstance(count, int)})


class Backend(Protocol):
    def ask(self, request: Request) -> Completion:
        """Makes one attempt. Raises BusyError or BadReplyError, or VaultlearnError where only the user can help."""

    def close(self) -> None:
        """Ends the attempts that are under way."""


class OverBudgetError(Exception):
    pass


class Caller:
    """Each request has a thread of its own, which can't keep the program from ending at Ctrl-C."""

    def __init__(self, open_backend: Callable[[], Backend], budget: int, report: LlmReport) -> None:
        self._open = open_backend
        self._budget = budget
        self._report = report  # calls and tokens are counted there
        self._backend: Backend | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._outcomes: SimpleQueue[tuple[Request, ReplyOrFault]] = SimpleQueue()
        self.under_way = 0

    def start(self, request: Request) -> None:
        self._backend = self._backend or self._open()
        self.under_way += 1
        threading.Thread(target=self._work, args=(self._backend, request), daemon=True).start()

    def next_outcome(self) -> tuple[Request, ReplyOrFault]:
        while True:
            with suppress(Empty):
                outcome = self._outcomes.get(timeout=0.5)  # on Windows, an endless wait is deaf to Ctrl-C
                self.under_way -= 1
                return outcome

    def close(self) -> None:
        self._closed.set()
        if self._backend:
            self._backend.close()

    def _work(self, backend: Backend, request: Request) -> None:
        try:
            self._outcomes.put((request, self._reply_to(backend, request)))
        except Exception as fault:
            self._outcomes.put((request, fault))

    def _reply_to(self, backend: Backend, request: Request) -> JudgeReply:
        """A bad reply is asked for once more."""
        waits, may_ask_again = list(WAITS), True
        while True:
            try:
                return self._attempt(backend, request)
            except BusyError as busy:
                if not waits or busy.retry_after > MAX_WAIT_SECONDS or not self._pause(busy.retry_after or waits[0]):
                    raise
                del waits[0]
            except BadReplyError as bad:
                if not may_ask_again or isinstance(bad, TooLongError) or self._closed.is_set():
                    raise
                may_ask_again = False

    def _pause(self, seconds: float) -> bool:
        """Returns whether to go on."""
        return not self._closed.wait(seconds)

    def _attempt(self, backend: Backend, request: Request) -> JudgeReply:
        tokens, report = request.tokens, self._report
        if tokens > self._budget:
            raise TooLongError("the request is larger than the budget")
        with self._lock:
            if report.sent_tokens + tokens > self._budget:
                raise OverBudgetError
            report.calls += 1
            report.sent_tokens += tokens
        completion = backend.ask(request)
        with self._lock:
            report.input_tokens += completion.input_tokens or tokens
            report.output_tokens += completion.output_tokens or count_tokens(completion.text)
        if completion.cut_off:
            raise TooLongError("the reply was cut off")
        return parse_reply(completion.text, request.shape)
