"""Whether repeats of a lesson became rarer after it was given to the agents."""

from collections.abc import Sequence
from itertools import pairwise
from math import hypot, log, sqrt
from typing import Literal, NamedTuple

from msgspec import Struct

EffectVerdict = Literal["helped", "no-change", "harmed", "unknown"]

# benchmarks/effect_simulation.py measures the error rates that these give.
WIDTH = 2.42  # standard errors; 1.96 would do for a single look
HARM_MARGIN = 1.17  # `harmed` can revert a lesson, so it takes more
CORRELATION = 0.3  # repeats come in runs, so an opportunity is worth less than an independent trial
MIN_OPPORTUNITIES = 8  # on each side
BURST_OPPORTUNITIES = 5
BURST_REPEATS = 3
_FORECASTS = (5, 10, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000)

# late: it came only with the repeat, or after it.
Reach = Literal["delivered", "late", "withheld", "missed"]


class RepeatCount(NamedTuple):
    opportunities: int = 0
    repeats: int = 0
    in_a_row: int = 0  # repeats that directly followed another

    @classmethod
    def of(cls, repeated: Sequence[bool]) -> "RepeatCount":
        return cls(len(repeated), sum(repeated), sum(first and second for first, second in pairwise(repeated)))

    @property
    def rate(self) -> float:
        return self.repeats / self.opportunities if self.opportunities else 0.0


class Baseline(NamedTuple):
    """A drop has to show against the lower rate and a rise against the higher, so a burst can fake neither."""

    low: RepeatCount
    high: RepeatCount

    @classmethod
    def before_promotion(cls, repeated: Sequence[bool]) -> "Baseline":
        """A lesson is promoted because it came up, so the repeats that earned it overstate the usual rate."""
        whole, calm = RepeatCount.of(repeated), RepeatCount.of(repeated[:-BURST_OPPORTUNITIES])
        earlier = min(calm.repeats, max(0, BURST_REPEATS - (whole.repeats - calm.repeats)))
        calm = RepeatCount(calm.opportunities - earlier, calm.repeats - earlier, max(0, calm.in_a_row - earlier))
        return cls(calm if calm.rate < whole.rate or calm.opportunities < MIN_OPPORTUNITIES else whole, whole)


class Comparison(NamedTuple):
    verdict: EffectVerdict
    interval: tuple[float, float]  # for the change in the rate; below 0 is fewer repeats


def compare(baseline: Baseline, after: RepeatCount) -> Comparison:
    """Newcombe's interval for a difference of rates, on the number of independent trials that each side is worth."""
    low, high = baseline
    width = _width(after.opportunities) / sqrt(_worth(high, after))
    lowest, highest = -_largest_lead(high, after, width * HARM_MARGIN), _largest_lead(after, low, width)
    verdict: EffectVerdict = "unknown"
    if min(high.opportunities, after.opportunities) >= MIN_OPPORTUNITIES:
        if highest < 0 and low.opportunities >= MIN_OPPORTUNITIES:
            verdict = "helped"
        elif lowest > 0:
            verdict = "harmed"
        elif max(-lowest, highest) < low.rate / 2:
            verdict = "no-change"
    return Comparison(verdict, (max(lowest, -1), min(highest, 1)))


def more_needed(baseline: Baseline, after: RepeatCount) -> int | None:
    """Roughly how many more opportunities a verdict takes. None if the baseline is too thin for any number to do.

    The rate is expected to stay as it has been since. Until that says much, it is a quarter of the baseline's.
    """
    rate = (after.repeats + baseline.low.rate) / (after.opportunities + 4)
    for more in _FORECASTS:
        later = RepeatCount(after.opportunities + more, after.repeats + round(rate * more), after.in_a_row)
        if compare(baseline, later).verdict != "unknown":
            return more
    return None


def holdout_needed(baseline: Baseline, after: RepeatCount) -> int | None:
    """Roughly how many opportunities on each side a holdout takes to show three repeats in four prevented."""
    rate = max((baseline.low.repeats + 1) / (baseline.low.opportunities + 2), after.rate)
    for size in _FORECASTS:
        withheld = RepeatCount(size, round(rate * size))
        if compare(Baseline(withheld, withheld), RepeatCount(size, round(rate * size / 4))).verdict == "helped":
            return size
    return None


def _worth(*sides: RepeatCount) -> float:
    """What one opportunity counts for. It is less where these sides' runs are clearly longer than assumed."""
    spread = sum(side.repeats * (1 - side.rate) for side in sides)
    excess = sum(side.in_a_row - side.repeats * side.rate for side in sides)
    correlation = max(CORRELATION, excess / spread - 0.7 / sqrt(spread)) if spread else CORRELATION
    return (1 - correlation) / (1 + correlation)


def _width(opportunities: int) -> float:
    """Allows for a look after every opportunity: wide at first, narrowest near 40, and then growing without end."""
    opportunities = max(opportunities, MIN_OPPORTUNITIES)
    return WIDTH * sqrt(1 + (8 / opportunities) ** 2 + 0.15 * log(max(1, opportunities / 40)))


def _largest_lead(one: RepeatCount, other: RepeatCount, width: float) -> float:
    """By how much the true rate of one can exceed the other's."""
    return one.rate - other.rate + hypot(_wilson(one, width)[1] - one.rate, other.rate - _wilson(other, width)[0])


def _wilson(side: RepeatCount, width: float) -> tuple[float, float]:
    if not side.opportunities:
        return 0.0, 1.0
    pull = width**2 / side.opportunities
    centre, reach = side.rate + pull / 2, sqrt(pull * side.rate * (1 - side.rate) + pull**2 / 4)
    return (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)


class Opportunity(Struct, frozen=True, gc=False):
    """A session in scope that did the kind of work that a lesson is about."""

    started: str
    agent: str
    repeated: bool
    stumbled: bool = False
    reach: Reach = "missed"


class Frequency(Struct, frozen=True):
    repeats: int
    opportunities: int
    rate: float | None

    @classmethod
    def of(cls, tally: RepeatCount) -> "Frequency":
        return cls(tally.repeats, tally.opportunities, round(tally.rate, 3) if tally.opportunities else None)

    def __str__(self) -> str:
        return f"{self.repeats} of {self.opportunities}" + ("" if self.rate is None else f" ({self.rate:.0%})")


class Measurement(Struct, frozen=True):
    verdict: EffectVerdict
    why: str
    before: Frequency
    after: Frequency  # without the sessions that the holdout withheld it from
    interval: tuple[float, float]  # for the change in the rate; below 0 is fewer repeats
    basis: Literal["before-after", "holdout"] = "before-after"
    needed: int | None = None  # roughly how many more opportunities a verdict takes
    withheld: Frequency | None = None


def measure(before: Sequence[Opportunity], after: Sequence[Opportunity]) -> Measurement:
    """The holdout decides where it can, since only it shows a cause."""
    baseline = Baseline.before_promotion([each.repeated for each in before])
    since = RepeatCount.of([each.repeated for each in after if each.reach != "withheld"])
    withheld = RepeatCount.of([each.repeated for each in after if each.reach == "withheld"])
    # A lesson is withheld at the moment that it would have come, so both arms hold the late ones.
    given = RepeatCount.of([each.repeated for each in after if each.reach in ("delivered", "late")])
    counts = Frequency.of(baseline.high), Frequency.of(since)
    held_out = Frequency.of(withheld) if withheld.opportunities else None

    verdict, interval = compare(Baseline(withheld, withheld), given)
    if verdict != "unknown":
        why = f"It came up in {held_out} sessions that it was withheld from, and in {Frequency.of(given)} that got it."
        return Measurement(verdict, why, *counts, _rounded(interval), "holdout", withheld=held_out)
    verdict, interval = compare(baseline, since)
    needed = more_needed(baseline, since) if verdict == "unknown" else None
    why = _explain(verdict, baseline, since, needed)
    if verdict in ("helped", "harmed") and not given.opportunities:
        why += " No delivery is on record, so the cause may lie elsewhere."
    return Measurement(verdict, why, *counts, _rounded(interval), needed=needed, withheld=held_out)


def stumbles_rose(before: Sequence[Opportunity], after: Sequence[Opportunity]) -> tuple[Frequency, Frequency] | None:
    earlier = RepeatCount.of([each.stumbled for each in before])
    later = RepeatCount.of([each.stumbled for each in after if each.reach != "withheld"])
    has_risen = compare(Baseline(earlier, earlier), later).verdict == "harmed"
    return (Frequency.of(earlier), Frequency.of(later)) if has_risen else None


def _explain(verdict: EffectVerdict, baseline: Baseline, since: RepeatCount, needed: int | None) -> str:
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
