"""Whether the judge is set up, and what waits for it. Nothing is sent."""

from collections.abc import Iterator

from vaultlearn.config.llm import REQUESTS_FOLDER
from vaultlearn.llm.backends.backend import open_backend
from vaultlearn.llm.state import load_state
from vaultlearn.model.reporting import Check
from vaultlearn.text.terminal import counted
from vaultlearn.workflows.workspace import Workspace


def check(workspace: Workspace) -> Iterator[Check]:
    settings = workspace.user.llm
    if settings.backend == "off":
        yield Check("llm", "ok", "Off. Nothing is sent unless you pass `sync --llm`.")
    elif settings.backend == "files":
        yield Check("llm", "ok", f"Each sync writes its requests to {workspace.data_folder / REQUESTS_FOLDER}")
    else:
        open_backend(settings.backend, settings)
        budget = settings.budget_for(settings.backend)
        yield Check("llm", "ok", f"Each sync sends {settings.backend} at most {budget:,} tokens.")
    if requests := load_state(workspace.data_folder).requests:
        fix = "Sync with --llm again. For `files`, answer them first."
        yield Check("llm", "warning", f"The judge has {counted(len(requests), 'unanswered request')}.", fix)
