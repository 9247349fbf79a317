"""What the judge cost, or would cost, in words."""

from collections.abc import Iterator

from vaultlearn.text.terminal import counted
from vaultlearn.workflows.syncing.sync_report import LlmReport


def estimate_lines(llm: LlmReport | None) -> Iterator[str]:
    if llm:
        yield f"The judge would get {counted(llm.pending, 'request')} next, of about {llm.estimated_tokens:,} tokens."
        yield from _beyond_budget(llm)


def usage_lines(llm: LlmReport | None) -> Iterator[str]:
    if llm is None:
        return
    if llm.answered or llm.input_tokens:
        usage = f", using {llm.input_tokens:,} tokens in and {llm.output_tokens:,} out" if llm.calls else ""
        yield f"The judge answered {counted(llm.answered, 'request')}{usage}."
    if llm.dropped:
        yield f"Dropped {counted(llm.dropped, 'claim')} that didn't check out against the logs."
    if llm.pending and llm.backend == "files":
        yield f"To answer: {counted(llm.pending, 'request')}, of about {llm.estimated_tokens:,} tokens, in {llm.folder}"
        yield "Save the reply to each NAME.md beside it as NAME.json, then sync again with --llm files."
        yield "Your agent can do that for you: vaultlearn skill --help"
    elif llm.pending:
        yield f"Left for the next sync: {counted(llm.pending, 'request')}."
    yield from _beyond_budget(llm)


def _beyond_budget(llm: LlmReport) -> Iterator[str]:
    if llm.waiting_sessions:
        yield f"Beyond this sync's budget: {counted(llm.waiting_sessions, 'older session')}."
