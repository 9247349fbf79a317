"""Where generated views of the library go."""

from typing import Literal, get_args

from vaultlearn.config.table import Count, Table

Agent = Literal["claude", "codex", "gemini", "cursor", "opencode", "pi"]
AGENTS: tuple[Agent, ...] = get_args(Agent)


class ExportSettings(Table, frozen=True):
    agents: tuple[Agent, ...] = ()  # without any, the files that a project already has decide
    rule_tokens: Count = 2000  # the most that a managed block may take of an agent's context
    global_lessons: bool = True  # whether a project's files also get the lessons that hold everywhere
    cluster_size: Count = 3  # lessons about one kind of work that make a sub-agent
    automatic: bool = False  # rewrite earlier exports after each sync and verdict
