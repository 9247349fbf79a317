"""The log of what reached which agent, kept so that a lesson's effect can be measured."""

from contextlib import suppress
from typing import Literal

import msgspec

from vaultlearn.hooks import journal
from vaultlearn.ledger.journals import ForgetList, read_records
from vaultlearn.workspace.workspace import Workspace


class Delivery(msgspec.Struct, frozen=True):
    at: str
    lesson: str
    event: str  # start, prompt, call, failure or stop from a hook; recall or mcp otherwise
    outcome: Literal["delivered", "withheld", "warned", "denied", "reminded"] = "delivered"  # the last three: a guard
    session: str = ""  # the agent's own id for it
    agent: str = ""
    project: str = ""
    tokens: int = 0


def read_deliveries(workspace: Workspace) -> list[Delivery]:
    """Oldest first, without those of forgotten sessions and projects."""
    forgotten, deliveries = ForgetList(workspace.data_folder), []
    for record in read_records(workspace.data_folder / journal.DELIVERIES):
        with suppress(msgspec.ValidationError):
            delivery = msgspec.convert(record, Delivery)
            if delivery.session not in forgotten.sessions and delivery.project.casefold() not in forgotten.projects:
                deliveries.append(delivery)
    return deliveries


def record_delivery(workspace: Workspace, lesson: str, event: str, *, tokens: int, **whom: str) -> None:
    """For a lesson that went by another way than a hook, to a `session`, `agent` or `project` if those are known."""
    delivery = Delivery(journal.now(), lesson, event, "delivered", tokens=tokens, **whom)
    journal.log_deliveries(str(workspace.data_folder), [msgspec.structs.asdict(delivery)])
