"""Discoveries: an insight that a person flagged or explained, or an agent noted, validated by later references."""

from vaultlearn.mining.discoveries.claims import Traces, notice
from vaultlearn.mining.discoveries.findings import conclude
from vaultlearn.mining.miner import Miner

# Before the miner of facts, so that what a person flags is a discovery alone.
MINER = Miner(name="discovery", version=1, order=5, signal_type=Traces, notice=notice, conclude=conclude)
