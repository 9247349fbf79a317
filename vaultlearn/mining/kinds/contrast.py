"""Procedures and recoveries drawn from a harness's rewards: what its successful runs did differently."""

from vaultlearn.mining.miner import Miner
from vaultlearn.mining.procedures.contrast import Attempt, conclude_contrasts, notice_attempt

MINER = Miner(
    name="contrast", version=1, order=45, signal_type=Attempt, notice=notice_attempt, conclude=conclude_contrasts
)
