"""Calls a back end with bounded retries, inside a budget."""

import time
from functools import cached_property

from vaultlearn.config.llm import BackendName, LlmSettings
from vaultlearn.llm.backends.backend import Backend, open_backend
from vaultlearn.llm.faults import BadReplyError, BusyError, TooLongError
from vaultlearn.llm.replies import Reply, parse_reply
from vaultlearn.llm.requests import Request, tokens_in

WAITS = (2, 10)  # seconds before each retry of a busy back end
LONGEST_WAIT = 60
BAD_REPLY_RETRIES = 1


class OverBudgetError(Exception):
    pass


class Caller:
    def __init__(self, name: BackendName, settings: LlmSettings) -> None:
        self._name = name
        self._settings = settings
        self._budget = settings.budget_for(name)
        self.calls = 0
        self.sent = 0  # at four characters a token, which the budget counts in
        self.input_tokens = 0
        self.output_tokens = 0

    def reply_to(self, request: Request) -> Reply:
        waits, retries = list(WAITS), BAD_REPLY_RETRIES
        while True:
            try:
                return self._attempt(request)
            except BusyError as busy:
                if not waits or busy.retry_after > LONGEST_WAIT:
                    raise
                usual = waits.pop(0)
                time.sleep(busy.retry_after or usual)
            except BadReplyError as bad:
                if not retries or isinstance(bad, TooLongError):
                    raise
                retries -= 1

    @cached_property
    def _backend(self) -> Backend:
        return open_backend(self._name, self._settings)

    def _attempt(self, request: Request) -> Reply:
        backend = self._backend
        if request.tokens > self._budget:
            raise TooLongError("the request is larger than the budget")
        if self.sent + request.tokens > self._budget:
            raise OverBudgetError
        self.calls += 1
        self.sent += request.tokens
        completion = backend.ask(request)
        self.input_tokens += completion.input_tokens or request.tokens
        self.output_tokens += completion.output_tokens or tokens_in(completion.text)
        if completion.cut_off:
            raise TooLongError("the reply was cut off")
        return parse_reply(completion.text, request.prompt.shape)
