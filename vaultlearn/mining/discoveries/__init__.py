"""The miner of discoveries: an insight, and the later references that bear it out."""
