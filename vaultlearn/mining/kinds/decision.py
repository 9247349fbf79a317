"""Decisions: a choice among alternatives, drafted as a record that the person approves."""

from vaultlearn.mining.decisions.choices import Choice, notice
from vaultlearn.mining.decisions.records import conclude
from vaultlearn.mining.miner import Miner

MINER = Miner(name="decision", version=2, order=60, signal_type=Choice, notice=notice, conclude=conclude)
