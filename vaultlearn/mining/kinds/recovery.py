"""Recoveries: a failure, and the change that got past it."""

from vaultlearn.mining.miner import Miner
from vaultlearn.mining.recoveries.findings import conclude_recoveries
from vaultlearn.mining.recoveries.stumbles import Stumble, notice_stumbles

MINER = Miner(
    name="recovery", version=1, order=40, signal_type=Stumble, notice=notice_stumbles, conclude=conclude_recoveries
)
