"""One piece of knowledge is one note: a miner leaves alone the words that a lesson of another kind rests on."""

from collections import defaultdict
from collections.abc import Callable, Collection

from vaultlearn.mining.miner import MiningContext
from vaultlearn.model.lesson import Kind, Sighting


def taken_by(kinds: Collection[Kind], context: MiningContext) -> Callable[[Sighting], bool]:
    """Tells whether a quote is filed under one of these kinds, or was claimed for one earlier in this sync."""
    claimed = defaultdict(list)
    for finding in context.earlier:
        for sighting in finding.sightings if finding.kind in kinds else ():
            claimed[sighting.turn].append(sighting.quote)

    def is_taken(sighting: Sighting) -> bool:
        overlapping = (sighting.quote in quote or quote in sighting.quote for quote in claimed.get(sighting.turn, ()))
        return any(overlapping) or context.filed_under(sighting, kinds) is not None

    return is_taken
