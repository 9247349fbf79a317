"""What a back end that answers at once is."""

from typing import NamedTuple, Protocol

from vaultlearn.config.llm import BackendName, LlmSettings
from vaultlearn.llm.requests import Request


class Completion(NamedTuple):
    text: str
    input_tokens: int = 0  # as the model counts them, where it says
    output_tokens: int = 0
    cut_off: bool = False


class Backend(Protocol):
    def ask(self, request: Request) -> Completion:
        """Makes one attempt. Raises one of `faults`, or VaultlearnError where only the user can help."""


def open_backend(name: BackendName, settings: LlmSettings) -> Backend:
    if name == "openai":
        from vaultlearn.llm.backends.endpoint import Endpoint

        return Endpoint(settings)
    from vaultlearn.llm.backends.agent_cli import ClaudeCli, CodexCli

    return ClaudeCli(settings) if name == "claude" else CodexCli(settings)
