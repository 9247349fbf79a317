"""Whether repeats became rarer: two rates, an interval for their difference, and the verdict that follows from it."""

from collections.abc import Sequence
from itertools import pairwise
from math import hypot, log, sqrt
from typing import Literal, NamedTuple

Verdict = Literal["helped", "no-change", "harmed", "unknown"]

# scripts/simulate_effect.py measures the error rates that these give.
WIDTH = 2.42  # standard errors; 1.96 would do for a single look
HARM_MARGIN = 1.17  # `harmed` can revert a lesson, so it takes more
CORRELATION = 0.3  # repeats come in runs, so an opportunity is worth less than an independent trial
FEWEST = 8  # opportunities on each side
BURST_OPPORTUNITIES = 5
BURST_REPEATS = 3
_FORECASTS = (5, 10, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000)


class Tally(NamedTuple):
    opportunities: int = 0
    repeats: int = 0
    in_a_row: int = 0  # repeats that directly followed another

    @classmethod
    def of(cls, repeated: Sequence[bool]) -> "Tally":
        return cls(len(repeated), sum(repeated), sum(first and second for first, second in pairwise(repeated)))

    @property
    def rate(self) -> float:
        return self.repeats / self.opportunities if self.opportunities else 0.0


class Baseline(NamedTuple):
    """A drop has to show against the lower rate and a rise against the higher, so a burst can fake neither."""

    low: Tally
    high: Tally

    @classmethod
    def before_promotion(cls, repeated: Sequence[bool]) -> "Baseline":
        """A lesson is promoted because it came up, so the repeats that earned it overstate the usual rate."""
        whole, calm = Tally.of(repeated), Tally.of(repeated[:-BURST_OPPORTUNITIES])
        earlier = min(calm.repeats, max(0, BURST_REPEATS - (whole.repeats - calm.repeats)))
        calm = Tally(calm.opportunities - earlier, calm.repeats - earlier, max(0, calm.in_a_row - earlier))
        return cls(calm if calm.rate < whole.rate or calm.opportunities < FEWEST else whole, whole)


class Comparison(NamedTuple):
    verdict: Verdict
    interval: tuple[float, float]  # for the change in the rate; below 0 is fewer repeats


def compare(baseline: Baseline, after: Tally) -> Comparison:
    """Newcombe's interval for a difference of rates, on the number of independent trials that each side is worth."""
    low, high = baseline
    width = _width(after.opportunities) / sqrt(_worth(high, after))
    lowest, highest = -_largest_lead(high, after, width * HARM_MARGIN), _largest_lead(after, low, width)
    verdict: Verdict = "unknown"
    if min(high.opportunities, after.opportunities) >= FEWEST:
        if highest < 0 and low.opportunities >= FEWEST:
            verdict = "helped"
        elif lowest > 0:
            verdict = "harmed"
        elif max(-lowest, highest) < low.rate / 2:
            verdict = "no-change"
    return Comparison(verdict, (max(lowest, -1), min(highest, 1)))


def more_needed(baseline: Baseline, after: Tally) -> int | None:
    """Roughly how many more opportunities a verdict takes. None if the baseline is too thin for any number to do.

    The rate is expected to stay as it has been since. Until that says much, it is a quarter of the baseline's.
    """
    rate = (after.repeats + baseline.low.rate) / (after.opportunities + 4)
    for more in _FORECASTS:
        later = Tally(after.opportunities + more, after.repeats + round(rate * more), after.in_a_row)
        if compare(baseline, later).verdict != "unknown":
            return more
    return None


def holdout_needed(baseline: Baseline, after: Tally) -> int | None:
    """Roughly how many opportunities on each side a holdout takes to show three repeats in four prevented."""
    rate = max((baseline.low.repeats + 1) / (baseline.low.opportunities + 2), after.rate)
    for size in _FORECASTS:
        withheld = Tally(size, round(rate * size))
        if compare(Baseline(withheld, withheld), Tally(size, round(rate * size / 4))).verdict == "helped":
            return size
    return None


def _worth(*sides: Tally) -> float:
    """What one opportunity counts for. It is less where these sides' runs are clearly longer than assumed."""
    spread = sum(side.repeats * (1 - side.rate) for side in sides)
    excess = sum(side.in_a_row - side.repeats * side.rate for side in sides)
    correlation = max(CORRELATION, excess / spread - 0.7 / sqrt(spread)) if spread else CORRELATION
    return (1 - correlation) / (1 + correlation)


def _width(opportunities: int) -> float:
    """Allows for a look after every opportunity: wide at first, narrowest near 40, and then growing without end."""
    opportunities = max(opportunities, FEWEST)
    return WIDTH * sqrt(1 + (8 / opportunities) ** 2 + 0.15 * log(max(1, opportunities / 40)))


def _largest_lead(one: Tally, other: Tally, width: float) -> float:
    """By how much the true rate of one can exceed the other's."""
    return one.rate - other.rate + hypot(_wilson(one, width)[1] - one.rate, other.rate - _wilson(other, width)[0])


def _wilson(side: Tally, width: float) -> tuple[float, float]:
    if not side.opportunities:
        return 0.0, 1.0
    pull = width**2 / side.opportunities
    centre, reach = side.rate + pull / 2, sqrt(pull * side.rate * (1 - side.rate) + pull**2 / 4)
    return (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
