"""How lessons reach the agents."""

from typing import Annotated, Literal

from msgspec import Meta, field

from vaultlearn.config.table import Share, Table

Amount = Annotated[int, Meta(ge=0)]
# Agents cut a hook's text at about 2,500 tokens.
Tokens = Annotated[int, Meta(ge=0, le=2400)]


class GuardRule(Table, frozen=True, omit_defaults=True):
    """`warn` and `deny` watch for these commands and paths. `require` wants one of them `before` a moment."""

    action: Literal["warn", "deny", "require"] = "warn"
    commands: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()  # globs of files that are changed
    reads: tuple[str, ...] = ()  # globs of files that are read
    unless: tuple[str, ...] = ()  # commands and globs that are let through
    before: tuple[str, ...] = ()  # "commit", "push", "pr", "stop", or a command
    scope: tuple[str, ...] = ()  # the lesson's projects when the guard was turned on


class DeliverySettings(Table, frozen=True):
    core_lessons: Amount = 8
    core_tokens: Tokens = 600
    match_lessons: Amount = 3
    match_tokens: Tokens = 300
    holdout: Share = 0.0  # the share of deliveries withheld, so that `effect` has sessions to compare with
    sync_at_end: bool = True
    ready_notice: bool = True
    guards: dict[str, GuardRule] = field(default_factory=dict)  # by lesson id
