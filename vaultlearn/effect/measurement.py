"""One lesson's opportunities, before and after it was given to the agents, and what they show."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from vaultlearn.effect.verdict import Baseline, Tally, Verdict, compare, holdout_needed, more_needed

# late: it came only with the repeat, or after it.
Reach = Literal["delivered", "late", "withheld", "missed"]


class Opportunity(Struct, frozen=True, gc=False):
    """A session in scope that did the kind of work that a lesson is about."""

    started: str
    agent: str
    repeated: bool
    stumbled: bool = False
    reach: Reach = "missed"


class Count(Struct, frozen=True):
    repeats: int
    opportunities: int
    rate: float | None

    @classmethod
    def of(cls, tally: Tally) -> "Count":
        return cls(tally.repeats, tally.opportunities, round(tally.rate, 3) if tally.opportunities else None)

    def __str__(self) -> str:
        return f"{self.repeats} of {self.opportunities}" + ("" if self.rate is None else f" ({self.rate:.0%})")


class Measurement(Struct, frozen=True):
    verdict: Verdict
    why: str
    before: Count
    after: Count  # without the sessions that the holdout withheld it from
    interval: tuple[float, float]  # for the change in the rate; below 0 is fewer repeats
    basis: Literal["before-after", "holdout"] = "before-after"
    needed: int | None = None  # roughly how many more opportunities a verdict takes
    withheld: Count | None = None


def measure(before: Sequence[Opportunity], after: Sequence[Opportunity]) -> Measurement:
    """The holdout decides where it can, since only it shows a cause."""
    baseline = Baseline.before_promotion([each.repeated for each in before])
    since = Tally.of([each.repeated for each in after if each.reach != "withheld"])
    withheld = Tally.of([each.repeated for each in after if each.reach == "withheld"])
    # A lesson is withheld at the moment that it would have come, so both arms hold the late ones.
    given = Tally.of([each.repeated for each in after if each.reach in ("delivered", "late")])
    counts = Count.of(baseline.high), Count.of(since)
    held_out = Count.of(withheld) if withheld.opportunities else None

    verdict, interval = compare(Baseline(withheld, withheld), given)
    if verdict != "unknown":
        why = f"It came up in {held_out} sessions that it was withheld from, and in {Count.of(given)} that got it."
        return Measurement(verdict, why, *counts, _rounded(interval), "holdout", withheld=held_out)
    verdict, interval = compare(baseline, since)
    needed = more_needed(baseline, since) if verdict == "unknown" else None
    why = _explain(verdict, baseline, since, needed)
    if verdict in ("helped", "harmed") and not given.opportunities:
        why += " No delivery is on record, so the cause may lie elsewhere."
    return Measurement(verdict, why, *counts, _rounded(interval), needed=needed, withheld=held_out)


def stumbles_rose(before: Sequence[Opportunity], after: Sequence[Opportunity]) -> tuple[Count, Count] | None:
    earlier = Tally.of([each.stumbled for each in before])
    later = Tally.of([each.stumbled for each in after if each.reach != "withheld"])
    has_risen = compare(Baseline(earlier, earlier), later).verdict == "harmed"
    return (Count.of(earlier), Count.of(later)) if has_risen else None


def _explain(verdict: Verdict, baseline: Baseline, since: Tally, needed: int | None) -> str:
    if verdict == "helped":
        return "Repeats fell by more than chance and the burst before its promotion explain."
    if verdict == "harmed":
        return "Repeats rose by more than chance explains."
    if verdict == "no-change":
        return "Repeats go on: their rate has moved by less than half."
    if not since.opportunities:
        outlook = f" A verdict takes about {needed}." if needed else ""
        return f"No session has done this kind of work since its promotion or last change.{outlook}"
    if needed:
        return f"Too early to tell: it takes about {needed} more opportunities."
    size = holdout_needed(baseline, since)
    if size is None:
        return "It comes up too rarely for a drop to show."
    return (
        "There is too little from before it to compare with, so go by the counts. Withholding it from some sessions "
        f"(`delivery.holdout`) could tell after about {size} with it and {size} without."
    )


def _rounded(interval: tuple[float, float]) -> tuple[float, float]:
    return round(interval[0], 3), round(interval[1], 3)
