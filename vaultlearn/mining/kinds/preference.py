"""Preferences: tastes that are never stated as a rule."""

from vaultlearn.mining.miner import Miner
from vaultlearn.mining.tastes.choices import Choice, notice
from vaultlearn.mining.tastes.findings import conclude

MINER = Miner(name="preference", version=1, order=12, signal_type=Choice, notice=notice, conclude=conclude)
