"""The opt-in judge."""

import sys
from typing import Annotated, Literal, get_args

from msgspec import Meta

from vaultlearn.config.table import Table, require_address

BackendName = Literal["off", "files", "openai", "claude", "codex"]
BACKENDS: tuple[BackendName, ...] = get_args(BackendName)
DEFAULT_BUDGET = 300_000

# Both lie beside the ledger, once a judge has run.
JUDGEMENTS_FILE = "llm-judgements.json"
REQUESTS_FOLDER = "llm-requests"

Tokens = Annotated[int, Meta(ge=2000)]


class LlmSettings(Table, frozen=True):
    backend: BackendName = "off"
    model: str = ""  # `openai` needs one; an agent's CLI has its own default
    base_url: str = ""  # for `openai`; else $OPENAI_BASE_URL, else OpenAI's own
    api_key_variable: str = "OPENAI_API_KEY"
    program: str = ""  # the path of `claude` or `codex`, where it isn't on PATH
    budget: Tokens | None = None  # sent in one sync, retries included
    request_tokens: Tokens = 16_000
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 300  # seconds for one reply

    def budget_for(self, backend: BackendName) -> int:
        """Writing files spends nothing, so by default it has no limit."""
        return self.budget or (sys.maxsize if backend == "files" else DEFAULT_BUDGET)

    def __post_init__(self) -> None:
        require_address("base_url", self.base_url, "http://localhost:11434/v1")
