"""Sessions and deliveries around a lesson that was promoted on a known day."""

from datetime import date, timedelta

from tests.support.logs import edited, ran, replied, said, write_log
from vaultlearn.hooks import journal
from vaultlearn.review.promote import promote
from vaultlearn.workspace.workspace import open_workspace

RULE = "Never use pip in this repo, always use uv."
REPEAT = [said("Add the rich package"), ran("pip install rich"), said(RULE), ran("uv add rich"), replied("Done.")]
QUIET = [said("Add the httpx package"), ran("uv add httpx"), replied("Done.")]
UNRELATED = [said("Fix the rounding"), edited("/work/shop-api/shop/tax.py"), replied("Done.")]


def day_of(number):
    return str(date(2026, 3, 1) + timedelta(days=number))


def work(logs, days, steps, **options):
    """One session a day, named after it."""
    for day in days:
        write_log(logs, f"s{day}", day, steps, **options)
    return logs


def promote_on(vault, lesson_id, day, **options):
    with open_workspace(vault) as workspace:
        return promote(workspace, lesson_id, day=day_of(day), **options)


def deliver(vault, lesson_id, days, outcome="delivered", event="start", time="08:59:58"):
    """What the hooks would have logged in each day's session."""
    record = {"lesson": lesson_id, "event": event, "outcome": outcome, "agent": "claude", "tokens": 20}
    records = [record | {"at": f"{day_of(day)}T{time}.000Z", "session": f"s{day}"} for day in days]
    with open_workspace(vault) as workspace:
        journal.log_deliveries(str(workspace.data_folder), records)


def findings(effect):
    return {each["finding"]: each["command"] for each in effect["diagnosis"]}


def counts(side):
    return side["repeats"], side["opportunities"]
