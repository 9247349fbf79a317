"""What a person needs to know about how a promoted lesson reaches their agents."""

from collections.abc import Collection

from vaultlearn.delivery.agent_setup import AGENTS
from vaultlearn.delivery.guard_proposal import propose_guard
from vaultlearn.delivery.snapshot import role_of
from vaultlearn.model.lesson import Lesson

_OCCASIONS = {
    "core": "at the start of a session or when it applies",
    "match": "when it applies",
    "request": "when you ask for that step",
}


def advise(lesson: Lesson, installed: Collection[str], used: Collection[str], *, is_guarded: bool) -> list[str]:
    """`used` are the agents that the lesson was learned from."""
    if not lesson.scope:
        return ['No agent will get it, because its `scope` is empty. Name its projects there, or "*" for all.']
    advice = []
    if titles := [agent.title for agent in AGENTS.values() if agent.name in installed]:
        advice.append(f"{_listed(titles)} will get it {_OCCASIONS[role_of(lesson)]}.")
    missing = [agent for agent in AGENTS.values() if agent.name in used and agent.name not in installed]
    advice += (f"For {agent.title} to get it, run: vaultlearn install {agent.name}" for agent in missing)
    if not advice:
        advice.append(f"No agent gets it yet. Run: vaultlearn install AGENT ({', '.join(AGENTS)})")
    if not is_guarded and propose_guard(lesson):
        advice.append(f"A guard could enforce it. See what one would have stopped: vaultlearn guard {lesson.id}")
    return advice


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
