"""Any server that speaks OpenAI's chat completions: OpenAI, Ollama, llama.cpp, vLLM."""

import os
import re
from contextlib import suppress
from functools import cached_property
from typing import Any, NoReturn

import openai

from vaultlearn.config.settings import LlmSettings
from vaultlearn.errors import VaultlearnError
from vaultlearn.judge.backends.base import Completion, counts_in
from vaultlearn.judge.operations import MAX_STATEMENT_CHARS, cleaned
from vaultlearn.judge.replies import BadReplyError
from vaultlearn.judge.requests import BusyError, Request, TooLongError
from vaultlearn.sessions.logfile import Fields

DEFAULT_MODEL = "gpt-6.1-terra"
MAX_ITEMS = 100
CONTEXT_SIZES = (2048, 4096, 8192, 16384, 32768)
CONTEXT_MARGIN_TOKENS = 8

_FORMATS = ("json_schema", "json_object")
_RETIRED = re.compile(r"model.{0,80}(?:deprecated|retired|shut ?down|not exist|not found)", re.IGNORECASE)
_REFUSALS = ("content_filter", "content_policy_violation", "invalid_prompt")
_TOO_LONG = re.compile(r"context[ _](?:length|size|window)|too (?:long|large)|maximum.{0,30}tokens", re.IGNORECASE)
_ABOUT_FORMAT = re.compile(r"response_format|json_schema|json_object|grammar", re.IGNORECASE)


class Endpoint:
    def __init__(self, settings: LlmSettings) -> None:
        self._settings = settings
        self._address = settings.base_url or os.environ.get("OPENAI_BASE_URL") or None
        key = os.environ.get(settings.api_key_variable, "").strip()
        if not key and not self._address:
            raise VaultlearnError(
                f"The `openai` back end has no key: ${settings.api_key_variable} is empty.",
                "Set it, or set `base_url` under [llm] in your config to use a local server.",
            )
        self._client = openai.OpenAI(
            base_url=self._address, api_key=key or "none", timeout=settings.timeout, max_retries=0
        )
        self._refused: set[str] = set()  # of the formats

    def ask(self, request: Request) -> Completion:
        try:
            completion = _completion(Fields(self._post(request)))
        except openai.APITimeoutError:
            raise BusyError(f"no reply came in {self._settings.timeout:g} s") from None
        except openai.APIConnectionError:
            raise BusyError(f"{self._client.base_url} can't be reached") from None
        except openai.APIStatusError as error:
            self._raise_fault(error)
        if _was_cut(completion.input_tokens, request.tokens):
            raise TooLongError("the server read only part of the request")
        return completion

    def close(self) -> None:
        self._client.close()

    def _post(self, request: Request) -> bytes:
        """In the strictest format that the server hasn't refused."""
        form = next((each for each in _FORMATS if each not in self._refused), "")
        options: dict[str, Any] = {"response_format": {"type": form}} if form else {}
        if form == "json_schema":
            schema = _bounded(request.schema, request)
            options["response_format"]["json_schema"] = {"name": "reply", "schema": schema, "strict": True}
        said: Any = [{"role": "system", "content": request.instructions}, {"role": "user", "content": request.material}]
        try:
            completions = self._client.chat.completions.with_raw_response
            return bytes(completions.create(model=self._model, messages=said, **options).content)
        except openai.APIStatusError as error:
            if not form or not _may_be_about_format(error):
                raise
        self._refused.add(form)
        return self._post(request)

    @cached_property
    def _model(self) -> str:
        """A server with one model needn't be told its name."""
        if not self._settings.model and self._address:
            with suppress(openai.APIStatusError, ValueError, AttributeError, TypeError):  # it may have no such list
                if len(served := self._client.models.list().data) == 1:
                    return served[0].id
        return self._settings.model or DEFAULT_MODEL

    def _raise_fault(self, error: openai.APIStatusError) -> NoReturn:
        status, said = error.status_code, cleaned(error.message.replace(self._client.api_key, "[redacted]"), 200)
        if _is_about_model(error):
            raise VaultlearnError(
                f"{self._client.base_url} doesn't serve the model `{self._model}`, which may have been retired: {said}",
                "Set `model` under [llm] in your config to one that it serves. "
                "OpenAI lists successors at https://developers.openai.com/api/docs/deprecations",
            ) from None
        if status == 413 or (status != 429 and _TOO_LONG.search(error.message)):
            raise TooLongError("the request is too long for the model") from None
        if error.code in _REFUSALS:
            raise BadReplyError("the model refused") from None
        if error.code != "insufficient_quota" and (status in (408, 409, 429) or status >= 500):
            wait = error.response.headers.get("retry-after", "")
            problem = "the rate limit was reached" if status == 429 else f"the server answered {status}"
            raise BusyError(problem, float(wait) if wait.isdecimal() else 0) from None
        fix = f"Check the key in ${self._settings.api_key_variable}, and its account."
        if status not in (401, 402, 403, 429):
            fix = "Check `model` and `base_url` under [llm] in your config."
        raise VaultlearnError(f"{self._client.base_url} refused the request: {said}", fix) from None


def _bounded(schema: dict[str, Any], request: Request) -> dict[str, Any]:
    """Without limits, a small model goes on with a list or a string until it is cut off."""
    match schema["type"]:
        case "object":
            properties = {key: _bounded(each, request) for key, each in schema["properties"].items()}
            return {**schema, "properties": properties}
        case "array":
            most = min(MAX_ITEMS, len(request.passages) + len(request.lessons) + 1)
            return {**schema, "items": _bounded(schema["items"], request), "maxItems": most}
        case "boolean":
            return schema
        case "integer":
            return {**schema, "minimum": 1, "maximum": len(request.passages)}
    return schema if "enum" in schema else {**schema, "maxLength": MAX_STATEMENT_CHARS}


def _was_cut(read: int, sent: int) -> bool:
    """Ollama silently cuts a prompt to its context, a power of two. Counts differ by tokeniser, but not threefold."""
    fills_a_context = any(0 <= size - read <= CONTEXT_MARGIN_TOKENS for size in CONTEXT_SIZES)
    return 0 < read < sent / 3 or (fills_a_context and read < sent)


def _is_about_model(error: openai.APIStatusError) -> bool:
    return error.code == "model_not_found" or (
        error.status_code in (400, 404, 410) and bool(_RETIRED.search(error.message))
    )


def _may_be_about_format(error: openai.APIStatusError) -> bool:
    if error.code in _REFUSALS or _is_about_model(error) or _TOO_LONG.search(error.message):
        return False
    return error.status_code in (400, 422, 501) or bool(_ABOUT_FORMAT.search(error.message))


def _completion(response: Fields) -> Completion:
    message, ending = response.part("choices.0.message"), response["choices.0.finish_reason"]
    if not message:
        raise BadReplyError("the server's answer is not a chat completion")
    if message["refusal"] or ending == "content_filter":
        raise BadReplyError("the model refused")
    usage = counts_in(response.part("usage"))
    return Completion(message.text("content"), usage["prompt_tokens"], usage["completion_tokens"], ending == "length")
