"""The miner of decisions: a choice among alternatives, drafted as a decision record."""
